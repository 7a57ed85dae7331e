import { holds } from '../expression/expression.ts';
import { attempt, Fault } from '../expression/fault.ts';
import type { Failure } from '../format/actions.ts';
import type { EndedStatus } from '../format/documents.ts';
import { type Json, own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { END } from '../format/nodes/routing.ts';
import { clip } from '../format/wording.ts';
import { takeEarlyAnswer } from './early-answer.ts';
import { type Ending, failureOf } from './nodes/behaviour.ts';
import { behaviourAt } from './nodes/index.ts';
import { closeRequest, requestOf } from './requests.ts';
import { CELLS, type ScopePath, type Visit } from './state.ts';
import type { Step, Turn } from './turn.ts';

// A run that has done this much in one transition gives way, and goes on from its timer.
const WORK_PER_TURN = LIMITS.workUnits / 10;
const FAILURE_CHARS = 2_000;

export type Act = (step: Step) => Ending | undefined;

interface Close {
  readonly output?: Json;
  readonly failure?: Failure;
  readonly node?: string | null;
  readonly by?: string;
}

/** Does `act` on a visit, then follows the graph until the run has to wait. */
export function proceed(turn: Turn, first: Visit, act: Act): void {
  let visit = perform(turn, first, act);
  while (visit !== undefined) {
    if (turn.workDone >= WORK_PER_TURN) {
      turn.wakeAt(visit, turn.world.now);
      return;
    }
    visit = perform(turn, visit, enter);
  }
}

/** Gives the visit that follows, if there is one to enter. */
function perform(turn: Turn, visit: Visit, act: Act): Visit | undefined {
  const step = turn.step(visit);
  const next = attempt(() => {
    const ending = act(step);
    return ending && leave(step, ending);
  });
  if (!(next instanceof Fault)) return next;
  return endRun(turn, 'failed', { failure: failureOf(next), node: visit.node });
}

export function openVisit(turn: Turn, node: string | null, scope: ScopePath, feedback?: string): Visit {
  const id = turn.head.visitCount + 1;
  // The first visit is the one that gathers inputs.
  if (id - 1 > LIMITS.visitsPerRun) {
    throw new Fault(
      'VISIT_LIMIT',
      `The run reached the limit of ${LIMITS.visitsPerRun} node visits.`,
      'Lower `max_visits`, or split the work over several runs.',
    );
  }
  turn.head.visitCount = id;
  const visit: Visit = { id, node, scope, phase: 'ready', feedback };
  turn.head.active.push(visit);
  return visit;
}

export function enter(step: Step): Ending | undefined {
  const { turn, visit } = step;
  const { id, node, behaviour } = behaviourAt(step);
  const cell = CELLS.node(visit.scope, id);
  const record = turn.get(cell) ?? { visits: 0 };
  if (record.visits >= (node.maxVisits ?? Infinity)) {
    const failure = {
      code: 'MAX_VISITS',
      message: `\`${id}\` has had the ${node.maxVisits} visits that it allows.`,
      hints: ['Raise `max_visits`, or route the `exhausted` outcome.'],
    };
    return { outcome: 'exhausted', failure, unentered: true };
  }
  turn.set(cell, { ...record, visits: record.visits + 1 });
  return behaviour.enter(node, step) ?? takeEarlyAnswer(step);
}

function leave(step: Step, ending: Ending): Visit | undefined {
  const { turn, visit } = step;
  const { outcome, output, by } = ending;
  dropVisit(turn, visit, outcome, by);
  if (visit.node === null) {
    return outcome === 'cancelled'
      ? endRun(turn, 'cancelled', { by })
      : openVisit(turn, turn.world.graph.start, visit.scope);
  }

  record(step, visit.node, ending);
  const { node, behaviour } = behaviourAt(step);
  const route = ending.route ?? own(node.next, outcome);
  if (route === undefined && outcome !== behaviour.good) {
    const status = outcome === 'rejected' || outcome === 'cancelled' ? outcome : 'failed';
    return endRun(turn, status, { failure: ending.failure, node: visit.node, by });
  }
  const to = route?.find(({ when }) => when === undefined || holds(when, step))?.to ?? END;
  if (to === END) return endRun(turn, 'completed', { output });
  const feedback = ending.feedback ?? visit.feedback;
  return openVisit(turn, to, visit.scope, feedback ? clip(feedback, LIMITS.commentChars) : undefined);
}

function record({ turn, visit }: Step, node: string, { outcome, output, by, failure, unentered }: Ending): void {
  const cell = CELLS.node(visit.scope, node);
  const visits = turn.get(cell)?.visits ?? 0;
  const error = failure && {
    code: failure.code,
    message: clip(failure.message, FAILURE_CHARS),
    ...(failure.status && { status: failure.status }),
  };
  if (error) turn.set(cell, { visits, error });
  // A visit without an output removes the last one's, so an old approval cannot pass for a new one.
  if (!unentered && (output !== undefined || visits > 1)) turn.set(CELLS.output(visit.scope, node), output);
  turn.log({ type: 'node.finished', node, outcome, by, output, error });
}

/** Ends a visit together with its request, call and timer. */
function dropVisit(turn: Turn, visit: Visit, how: string, by: string | undefined): void {
  if (visit.phase === 'request') closeRequest(turn, requestOf({ turn, visit }), how, by);
  if (visit.phase === 'call') turn.emit({ type: 'release', visit: visit.id });
  if (visit.lease !== undefined) turn.set(CELLS.call(visit.id), undefined);
  turn.wakeAt(visit, undefined);
  turn.head.active = turn.head.active.filter((each) => each !== visit);
}

export function endRun(turn: Turn, status: EndedStatus, { output, failure, node = null, by }: Close): undefined {
  const { head } = turn;
  for (const visit of head.active) dropVisit(turn, visit, `run_${status}`, by);
  head.status = status;
  const reason =
    failure ?? (status === 'cancelled' ? { code: 'CANCELLED', message: `Cancelled by ${by}.`, hints: [] } : undefined);
  if (reason) head.error = { ...reason, message: clip(reason.message, FAILURE_CHARS), node };
  if (output !== undefined) turn.set(CELLS.result, output);
  turn.log({ type: `run.${status}`, by, error: head.error });
  return undefined;
}
