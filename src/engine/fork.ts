import type { Failure } from '../format/actions.ts';
import type { EventDocument } from '../format/documents.ts';
import type { JsonObject } from '../format/json.ts';
import { describeBytes, LIMITS } from '../format/limits.ts';
import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import type { StoredEvidence, TreeSnapshot } from '../format/sandbox.ts';
import { clip, sentence, suggest } from '../format/wording.ts';
import { slotOf } from './callbacks.ts';
import { where } from './frames.ts';
import { itemsMark } from './items.ts';
import type { Ending } from './nodes/behaviour.ts';
import { receive } from './reply.ts';
import { inheritTraces } from './sandbox.ts';
import { CELLS, type Inheritance } from './state.ts';
import type { Step } from './turn.ts';

// A fork walks the graph again from its start. Rules and `set` are worked out anew, so that changed data
// takes the path, and meets the gates, that it should. What came from outside is taken from the original.

export interface Heritage {
  /** The visit that the fork does anew, if it is not from the very start. */
  readonly visit?: number;
  /** Where that visit asked a question. */
  readonly slot?: string;
  readonly endings: ReadonlyMap<string, Inheritance>;
}

/** What a fork takes over: the results and answers that were there before `from` began, unless they were undone. */
export function heritageOf(
  journal: () => Iterable<EventDocument>,
  from: string | number | undefined,
): Result<Heritage, Problem> {
  if (from === undefined) return ok({ endings: new Map() });
  const [nodes, undone] = [new Set<string>(), new Set<unknown>()];
  let visit: number | undefined;
  for (const event of journal()) {
    if (event.type === 'undo.finished') undone.add(event.of);
    if (event.node === undefined || event.type.startsWith('undo.') || typeof event.visit !== 'number') continue;
    nodes.add(event.node);
    if (event.node === from || event.visit === from) visit = Math.max(visit ?? 0, event.visit);
  }
  if (visit === undefined) {
    const hint =
      typeof from === 'string' ? sentence(suggest(from, [...nodes])) : 'Take `visit` from an event of the run.';
    return err(
      problem(
        'INVALID_REQUEST',
        `The run has no visit ${typeof from === 'string' ? `of \`${clip(from, 100)}\`` : from}.`,
        hint,
      ),
    );
  }

  const endings = new Map<string, Inheritance>();
  let [chars, last, lastNode] = [0, '', ''];
  let snapshot: TreeSnapshot | undefined;
  const left = new Map<string, StoredEvidence[]>();
  for (const event of journal()) {
    const { type, slot, outcome, output, by, error, feedback } = event;
    if (event.visit === visit) {
      return ok({ visit, slot: type === 'request.opened' || event.inherited ? (slot as string) : undefined, endings });
    }
    // The failure that a retry set aside is no longer part of the run. A routed one before it still is.
    if (type === 'run.retried' && endings.get(last)?.failure) endings.delete(last);
    if (type === 'run.failed' && (error as JsonObject | undefined)?.node !== lastNode) last = '';
    const place = `${event.scope} ${event.node}`;
    if (type === 'sandbox.changed') snapshot = event.snapshot as TreeSnapshot;
    if (type === 'evidence.stored') left.set(place, [...(left.get(place) ?? []), event.evidence as StoredEvidence]);
    if (type !== 'node.finished' || typeof slot !== 'string' || undone.has(event.visit)) continue;
    const ending = {
      outcome,
      output,
      by,
      feedback,
      itemsMark: event.itemsMark,
      failure: error && { ...(error as object), hints: [] },
      evidence: left.get(place),
      snapshot,
    } as Inheritance & { failure?: Failure };
    left.delete(place);
    [chars, last, lastNode] = [chars + JSON.stringify(ending).length, slot, event.node ?? ''];
    if (chars > LIMITS.blockOutputBytes) {
      return err(
        problem(
          'TOO_LARGE',
          `A fork can take over at most ${describeBytes(LIMITS.blockOutputBytes)} of results.`,
          'Fork from an earlier visit.',
        ),
      );
    }
    endings.set(slot, ending);
  }
  return ok({ visit, endings });
}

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

/** Gives a request that has just opened the answer that its fork was made with, as a reply by whoever forked. */
export function takeForkAnswer(step: Step): Ending | undefined {
  const { turn, visit } = step;
  if (turn.head.fork === undefined || visit.phase !== 'request') return undefined;
  const cell = CELLS.forkAnswer(slotOf(turn, visit.scope, visit.node as string));
  const values: JsonObject | undefined = turn.get(cell);
  const caller = turn.world.principals.get(turn.head.startedBy);
  if (values === undefined || caller === undefined) return undefined;
  turn.set(cell, undefined);
  const { problem: refused, settle } = receive(turn, { type: 'reply', visit: visit.id, caller, values });
  if (refused) {
    turn.refusedAnswer = refused.errors ? { ...refused, hints: ['Fork again with the answer corrected.'] } : refused;
    turn.log({ type: 'fork.refused', ...where(visit), error: { code: refused.code, message: refused.detail } });
  }
  return settle?.(step);
}
