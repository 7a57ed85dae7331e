import { attempt, Fault } from '../../expression/fault.ts';
import type { CallResult, Failure } from '../../format/actions.ts';
import type { Json } from '../../format/json.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { clip } from '../../format/text/wording.ts';
import { CELLS, type Undo } from '../cells.ts';
import { scopeLabel, where } from '../frames.ts';
import { failureOf } from '../nodes/behaviour.ts';
import type { Head } from '../state.ts';
import type { Step, Turn } from '../turn.ts';
import { dropVisit, openVisit } from '../visits.ts';
import { beginCall, land, repeatLost, scheduleRetry } from './attempts.ts';
import { invoke } from './invocation.ts';

const REPORTED_FAILURES = 20;
const FAILURE_CHARS = 500;

/** Renders an action's undo as its visit ends, while its output and its item are still to hand. */
export function noteUndo({ undo }: GraphNode<'action'>, { turn, visit }: Step, output: Json | undefined): void {
  if (undo === undefined) return;
  const { head } = turn;
  const node = visit.node as string;
  const invoked = attempt(() => invoke(undo, turn.step(visit, { node, output }), `${head.id}-${visit.id}-undo`));
  const how = invoked instanceof Fault ? { failure: failureOf(invoked) } : 'call' in invoked ? invoked : {};
  head.undos = (head.undos ?? 0) + 1;
  turn.set(CELLS.undo(head.undos), {
    of: visit.id,
    node,
    scope: visit.scope,
    always: undo.always,
    retry: undo.retry,
    ...how,
  });
}

/** Opens the latest undo up to `from` that this ending calls for, or with none left gives the run its status. */
export function undoNext(turn: Turn, from: number): void {
  const { head } = turn;
  const { status, by } = head.ending as NonNullable<Head['ending']>;
  for (let at = from; at > 0; at--) {
    const { always, node, scope } = turn.get(CELLS.undo(at)) as Undo;
    if (status === 'completed' && !always) continue;
    head.undo ??= { done: 0, failed: 0, failures: [] };
    openVisit(turn, { node, scope, undo: at });
    return;
  }
  const [first] = head.undo?.failures ?? [];
  // Access that was not revoked must not pass for a run that went well.
  if (first !== undefined && status === 'completed') {
    head.error = {
      ...first,
      code: 'UNDO_FAILED',
      message: `The run completed, but undoing \`${first.node}\` failed: ${first.message}`,
      hints: ['Undo it by hand.'],
    };
  }
  head.status = first !== undefined && status === 'completed' ? 'failed' : status;
  head.ending = undefined;
  turn.log({ type: `run.${head.status}`, by, error: head.error });
}

function undoOf({ turn, visit }: Step): Undo {
  return turn.get(CELLS.undo(visit.undo as number)) as Undo;
}

export function beginUndo(step: Step): undefined {
  const { call, failure } = undoOf(step);
  if (call === undefined) return finish(step, failure);
  return beginCall(step, call);
}

export function onUndoResult(step: Step, result: CallResult): undefined {
  land(step);
  if (result.ok) return finish(step, undefined);
  return scheduleRetry(step, undoOf(step).retry, result) ? undefined : finish(step, result.failure);
}

export function onUndoLost(step: Step): undefined {
  const failure = repeatLost(step);
  return failure && finish(step, failure);
}

/** An undo that fails is reported, and the earlier ones still run. */
function finish(step: Step, failure: Failure | undefined): undefined {
  const { turn, visit } = step;
  const { done, failed, failures } = turn.head.undo as NonNullable<Head['undo']>;
  const error = failure && { code: failure.code, message: clip(failure.message, FAILURE_CHARS) };
  const reported = error && { ...error, node: visit.node, scope: scopeLabel(visit.scope) };
  turn.head.undo = reported
    ? { done, failed: failed + 1, failures: [...failures, reported].slice(0, REPORTED_FAILURES) }
    : { done: done + 1, failed, failures };
  turn.log({ type: 'undo.finished', ...where(visit), of: undoOf(step).of, outcome: error ? 'failed' : 'done', error });
  dropVisit(turn, visit, 'done', undefined);
  undoNext(turn, (visit.undo as number) - 1);
  return undefined;
}
