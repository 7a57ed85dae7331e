import { CELLS } from './cells.ts';
import { itemsMark } from './items.ts';
import type { Ending } from './nodes/behaviour.ts';
import { slotOf } from './requests/callbacks.ts';
import { inheritTraces } from './sandbox/traces.ts';
import type { Step } from './turn.ts';

// A fork walks the graph again from its start. Rules and `set` are worked out anew, so that changed data
// takes the path, and meets the gates, that it should. What came from outside is taken from the original.

/** How this visit ended in the run that this one was forked from, if it is to be taken over. */
export function inherited({ turn, visit }: Step): Ending | undefined {
  if (turn.head.fork === undefined || visit.node === null || visit.again !== undefined) return undefined;
  const ending = turn.get(CELLS.inheritance(slotOf(turn, visit.scope, visit.node)));
  if (ending === undefined || ending.itemsMark !== itemsMark(turn, visit.scope)) return undefined;
  inheritTraces(turn, ending, visit);
  return { ...ending, inherited: true };
}

/** After a result or an answer of its own, a fork's data is no longer what the original's approvers saw. */
export function noteDivergence({ turn, visit }: Step): void {
  if (turn.head.fork === undefined || turn.get(CELLS.diverged)) return;
  if (visit.phase === 'request' || visit.lease !== undefined) turn.set(CELLS.diverged, true);
}
