import { Budget } from '../expression/budget.ts';
import { hasEnded } from '../format/documents.ts';
import { CALLBACK_CALLER } from '../format/principals.ts';
import { invalidInput, notFound, type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import { beginAttempt } from './attempts.ts';
import { declaredPart } from './callbacks.ts';
import { CELLS, type Snapshot } from './cells.ts';
import { requestState } from './documents.ts';
import { keepEarlyAnswer } from './early-answer.ts';
import { endRun } from './ending.ts';
import type { Fork, Reply, RunEvent, Start, Transition, World } from './events.ts';
import { type Act, advance, enter, perform, WORK_PER_TURN } from './flow.ts';
import { refuseIfTooLarge, sortValues } from './form.ts';
import { lackingPermissions } from './invocation.ts';
import { noteWaiting, onJobEvent, onWorkbench } from './job-events.ts';
import { behaviourAt } from './nodes/index.ts';
import { operate, release } from './operations.ts';
import { receive } from './reply.ts';
import { onRequestTimer } from './request-timers.ts';
import type { Head, Visit } from './state.ts';
import { noteTraces } from './traces.ts';
import { Turn } from './turn.ts';
import { onUndoLost, onUndoResult } from './undo.ts';
import { openVisit } from './visits.ts';

/** A run's first transition, or the reason why there is no run. */
export function start(
  world: World,
  { runId, input, by, trigger, actsAs, requestedBy, subject, supervision, lanes, queued, fork }: Start,
): Result<Transition, Problem> {
  const { graph, now } = world;
  const tooLarge = refuseIfTooLarge(input, 'The input');
  if (tooLarge) return err(tooLarge);
  if (fork?.of.ending && fork.heritage.endings.size > 0) {
    return err(
      problem(
        'RUN_ENDED',
        'The run is still undoing, so a fork would take over actions that are about to be undone.',
        'Fork it once it has its final status, or without `from`.',
      ),
    );
  }
  const lacking = lackingPermissions(graph.permissions ?? [], actsAs ?? by, world);
  if (lacking) {
    return err(
      problem(
        'FORBIDDEN',
        `The pipeline ${graph.name} ${lacking}.`,
        actsAs === undefined && trigger ? 'Give the trigger a `run_as`.' : 'Have someone start it who has them all.',
      ),
    );
  }
  const budget = new Budget();
  const errors = graph.input ? sortValues(graph.input, input, budget).errors : [];
  if (errors.length > 0) {
    return err(invalidInput(errors, 'Correct these inputs, or leave them out to be asked for them.'));
  }

  // Whoever lends a run their permissions, or has it started, is no independent judge of it.
  const selves = [actsAs, requestedBy].filter((name) => name !== undefined);
  const head: Head = {
    id: runId,
    pipeline: graph.name,
    version: graph.version,
    startedBy: by,
    actsAs,
    selves: selves.length > 0 ? selves : undefined,
    lanes,
    createdAt: now,
    updatedAt: now,
    seq: 0,
    status: 'running',
    visitCount: 0,
    active: [],
    queued,
    budget: graph.budget,
    supervision,
  };
  const turn = new Turn(world, { head, cells: { get: () => undefined } });
  turn.set(CELLS.input([]), input);
  if (subject) turn.set(CELLS.subject, subject);
  if (fork) inherit(turn, fork);
  turn.log({ type: 'run.started', by, input, trigger, actsAs, requestedBy, supervision, fork: turn.head.fork });
  openVisit(turn, { node: null, scope: [] });
  advance(turn);
  if (turn.refusedAnswer) return err(turn.refusedAnswer);
  const first = turn.finish();
  return ok({ ...first, work: first.work + budget.spent });
}

function inherit(turn: Turn, { of, heritage, changed, values }: Fork): void {
  turn.head.fork = { runId: of.id, visit: heritage.visit ?? null, changed };
  turn.head.selves = [...new Set([of.startedBy, ...(of.selves ?? [])])];
  // To a pipeline that reads it, the starter is data: what was approved for one person is not approved for another.
  if (turn.head.startedBy !== of.startedBy && JSON.stringify(turn.world.graph).includes('started_by')) {
    turn.set(CELLS.diverged, true);
  }
  for (const [slot, ending] of heritage.endings) turn.set(CELLS.inheritance(slot), ending);
  if (heritage.slot !== undefined && values !== undefined) turn.set(CELLS.forkAnswer(heritage.slot), values);
}

/** Pure: the snapshot is left as it was, and the same arguments give the same result. */
export function transition(world: World, snapshot: Snapshot, event: RunEvent): Transition {
  const turn = new Turn(world, snapshot);
  const refused = handle(turn, event);
  advance(turn);
  return turn.finish(refused);
}

function handle(turn: Turn, event: RunEvent): Problem | undefined {
  const { head } = turn;
  switch (event.type) {
    case 'reply':
      return reply(turn, event);
    case 'callback': {
      const callback = turn.get(CELLS.callback(event.slot));
      if (callback === undefined) return notFound('request');
      const body = event.loose ? declaredPart(turn, callback, event.body) : event.body;
      if (callback.visit === undefined) return keepEarlyAnswer(turn, event.slot, callback, body);
      return reply(turn, { ...body, type: 'reply', visit: callback.visit, caller: CALLBACK_CALLER });
    }
    case 'result':
    case 'lost': {
      const visit = turn.visit(event.visit);
      if (visit?.phase !== 'call' || visit.lease !== event.lease) return undefined;
      perform(turn, visit, (step) => {
        if (event.type === 'result') noteTraces(turn, event.result, visit);
        if (visit.undo !== undefined) {
          return event.type === 'result' ? onUndoResult(step, event.result) : onUndoLost(step);
        }
        const { node, behaviour } = behaviourAt(step);
        return event.type === 'result' ? behaviour.result?.(node, step, event.result) : behaviour.lost?.(node, step);
      });
      return undefined;
    }
    case 'claimed':
    case 'output':
      return onJobEvent(turn, event);
    case 'workbench':
      return onWorkbench(turn, event);
    case 'wake':
      // The visit keeps its deadline, and resuming sets the timer again.
      if (head.paused) turn.emit({ type: 'timer', visit: event.visit });
      else wake(turn, event.visit);
      return undefined;
    case 'admit':
      if (!head.queued) return undefined;
      head.queued = undefined;
      turn.log({ type: 'run.admitted' });
      release(turn);
      return undefined;
    case 'crash': {
      if (hasEnded(head.status)) return undefined;
      // If it was undoing, trying that again would throw again.
      if (head.ending) head.undos = 0;
      endRun(turn, {
        status: 'failed',
        failure: {
          code: 'INTERNAL_ERROR',
          message: event.message,
          hints: ['This is a fault in Holdpoint. Please report it with the pipeline.'],
        },
      });
      return undefined;
    }
    default: {
      const refused = operate(turn, event);
      if (event.type === 'resume' && !head.paused) {
        for (const { id } of head.active.toSorted((a, b) => (a.wakeAt ?? 0) - (b.wakeAt ?? 0))) {
          // Resuming has set every timer again, so the rest follow from those.
          if (turn.workDone >= WORK_PER_TURN) break;
          wake(turn, id);
        }
      }
      return refused;
    }
  }
}

function reply(turn: Turn, event: Reply): Problem | undefined {
  // A deadline or an escalation holds from the moment it passes, however late its alarm is.
  if (turn.visit(event.visit)?.phase === 'request') wake(turn, event.visit);
  const { problem: refused, settle } = receive(turn, event);
  if (settle) perform(turn, turn.visit(event.visit) as Visit, settle);
  if (refused?.code !== 'INVALID_INPUT' && refused?.code !== 'REQUEST_CLOSED') return refused;
  return { ...refused, request: requestState({ head: turn.head, cells: turn }, event.visit, event.caller) };
}

const ON_WAKE: { readonly [phase in Visit['phase']]?: Act } = {
  ready: enter,
  call: noteWaiting,
  backoff(step) {
    if (step.visit.undo !== undefined) return beginAttempt(step);
    const { node, behaviour } = behaviourAt(step);
    return behaviour.retry?.(node, step);
  },
  request: onRequestTimer,
  wait: () => ({ outcome: 'done' }),
};

/** An alarm may be early, late or repeated, so only the stored deadline counts. */
function wake(turn: Turn, id: number): void {
  const visit = turn.visit(id);
  if (visit?.wakeAt === undefined || visit.wakeAt > turn.world.now) return;
  turn.wakeAt(visit, undefined);
  perform(turn, visit, ON_WAKE[visit.phase] as Act);
}

/** Whether waiting until `deadline` could show the caller more of this run without anybody answering. */
export function isBusy({ active, paused, queued }: Head, deadline: number): boolean {
  const moves = !paused && !queued;
  return active.some(
    ({ phase, waitsFor, wakeAt = 0 }) =>
      (phase === 'call' && waitsFor === undefined) ||
      (moves && (phase === 'ready' || ((phase === 'backoff' || phase === 'wait') && wakeAt < deadline))),
  );
}
