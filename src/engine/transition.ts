import { Budget } from '../expression/budget.ts';
import { hasEnded } from '../format/documents.ts';
import { CALLBACK_CALLER } from '../format/principals.ts';
import { invalidInput, notFound, type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import { declaredPart } from './callbacks.ts';
import { requestState } from './documents.ts';
import { keepEarlyAnswer } from './early-answer.ts';
import type { Reply, RunEvent, Start, Transition, World } from './events.ts';
import { endRun, enter, openVisit, proceed } from './flow.ts';
import { refuseIfTooLarge, sortValues } from './form.ts';
import { gatherInputs } from './inputs.ts';
import { onLost, onResult, onRetry } from './nodes/action.ts';
import { receive } from './reply.ts';
import { onRequestTimer } from './request-timers.ts';
import { CELLS, type Head, type Snapshot, type Visit } from './state.ts';
import { Turn } from './turn.ts';

/** A run's first transition, or the reason why there is no run. */
export function start(world: World, { runId, input, by, trigger }: Start): Result<Transition, Problem> {
  const { graph, now } = world;
  const tooLarge = refuseIfTooLarge(input, 'The input');
  if (tooLarge) return err(tooLarge);
  const budget = new Budget();
  const errors = graph.input ? sortValues(graph.input, input, budget).errors : [];
  if (errors.length > 0) {
    return err(invalidInput(errors, 'Correct these inputs, or leave them out to be asked for them.'));
  }

  const head: Head = {
    id: runId,
    pipeline: graph.name,
    version: graph.version,
    startedBy: by,
    createdAt: now,
    updatedAt: now,
    seq: 0,
    status: 'running',
    visitCount: 0,
    active: [],
  };
  const turn = new Turn(world, { head, cells: { get: () => undefined } });
  turn.set(CELLS.input, input);
  turn.log({ type: 'run.started', by, input, trigger });
  proceed(turn, openVisit(turn, null, []), (step) => gatherInputs(step, input));
  const first = turn.finish();
  return ok({ ...first, work: first.work + budget.spent });
}

/** Pure: the snapshot is left as it was, and the same arguments give the same result. */
export function transition(world: World, snapshot: Snapshot, event: RunEvent): Transition {
  const turn = new Turn(world, snapshot);
  return turn.finish(handle(turn, event));
}

function handle(turn: Turn, event: RunEvent): Problem | undefined {
  const { status } = turn.head;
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
      proceed(turn, visit, (step) => (event.type === 'result' ? onResult(step, event.result) : onLost(step)));
      return undefined;
    }
    case 'wake':
      return wake(turn, event.visit);
    case 'cancel':
      if (!hasEnded(status)) return endRun(turn, 'cancelled', { by: event.by });
      return status === 'cancelled'
        ? undefined
        : problem(
            'RUN_ENDED',
            `The run has ended already: it is ${status}.`,
            'Only a run that has not ended can be cancelled.',
          );
    case 'crash': {
      const failure = {
        code: 'INTERNAL_ERROR',
        message: event.message,
        hints: ['This is a fault in Holdpoint. Please report it with the pipeline.'],
      };
      return hasEnded(status) ? undefined : endRun(turn, 'failed', { failure });
    }
  }
}

function reply(turn: Turn, event: Reply): Problem | undefined {
  // A deadline or an escalation holds from the moment it passes, however late its alarm is.
  if (turn.visit(event.visit)?.phase === 'request') wake(turn, event.visit);
  const { problem: refused, settle } = receive(turn, event);
  if (settle) proceed(turn, turn.visit(event.visit) as Visit, settle);
  if (refused?.code !== 'INVALID_INPUT' && refused?.code !== 'REQUEST_CLOSED') return refused;
  return { ...refused, request: requestState({ head: turn.head, cells: turn }, event.visit, event.caller) };
}

const ON_WAKE = { ready: enter, backoff: onRetry, request: onRequestTimer, call: () => undefined };

/** An alarm may be early, late or repeated, so only the stored deadline counts. */
function wake(turn: Turn, id: number): undefined {
  const visit = turn.visit(id);
  if (visit?.wakeAt === undefined || visit.wakeAt > turn.world.now) return;
  turn.wakeAt(visit, undefined);
  proceed(turn, visit, ON_WAKE[visit.phase]);
}

/** Whether waiting until `deadline` could show the caller more of this run without anybody answering. */
export function isBusy({ active }: Head, deadline: number): boolean {
  return active.some(
    ({ phase, wakeAt = 0 }) => phase === 'call' || phase === 'ready' || (phase === 'backoff' && wakeAt < deadline),
  );
}
