import type { EventDocument } from '../format/api/documents.ts';
import type { JsonObject } from '../format/json.ts';
import { describeBytes, LIMITS } from '../format/limits.ts';
import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import type { StoredEvidence, TreeSnapshot } from '../format/sandbox.ts';
import { clip, sentence, suggest } from '../format/text/wording.ts';
import type { Inheritance } from './cells.ts';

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
  return visit === undefined ? err(noSuchVisit(from, [...nodes])) : heritageBefore(visit, journal(), undone);
}

function noSuchVisit(from: string | number, nodes: readonly string[]): Problem {
  return typeof from === 'string'
    ? problem('INVALID_REQUEST', `The run has no visit of \`${clip(from, 100)}\`.`, sentence(suggest(from, nodes)))
    : problem('INVALID_REQUEST', `The run has no visit ${from}.`, 'Take `visit` from an event of the run.');
}

const TOO_LARGE = problem(
  'TOO_LARGE',
  `A fork can take over at most ${describeBytes(LIMITS.blockOutputBytes)} of results.`,
  'Fork from an earlier visit.',
);

function heritageBefore(
  visit: number,
  events: Iterable<EventDocument>,
  undone: ReadonlySet<unknown>,
): Result<Heritage, Problem> {
  const endings = new Map<string, Inheritance>();
  const evidenceLeft = new Map<string, StoredEvidence[]>();
  let [chars, lastSlot, lastNode] = [0, '', ''];
  let snapshot: TreeSnapshot | undefined;
  for (const event of events) {
    const { type, slot, outcome, output, by, error, feedback, itemsMark } = event;
    if (event.visit === visit) {
      return ok({ visit, slot: type === 'request.opened' || event.inherited ? (slot as string) : undefined, endings });
    }
    // The failure that a retry set aside is no longer part of the run. A routed one before it still is.
    if (type === 'run.retried' && endings.get(lastSlot)?.failure) endings.delete(lastSlot);
    if (type === 'run.failed' && (error as JsonObject | undefined)?.node !== lastNode) lastSlot = '';
    const place = `${event.scope} ${event.node}`;
    const evidence = evidenceLeft.get(place);
    if (type === 'sandbox.changed') snapshot = event.snapshot as TreeSnapshot;
    if (type === 'evidence.stored') evidenceLeft.set(place, [...(evidence ?? []), event.evidence as StoredEvidence]);
    if (type !== 'node.finished' || typeof slot !== 'string' || undone.has(event.visit)) continue;
    const failure = error && { ...(error as object), hints: [] };
    const ending = { outcome, output, by, feedback, itemsMark, failure, evidence, snapshot } as Inheritance;
    evidenceLeft.delete(place);
    [chars, lastSlot, lastNode] = [chars + JSON.stringify(ending).length, slot, event.node ?? ''];
    if (chars > LIMITS.blockOutputBytes) return err(TOO_LARGE);
    endings.set(slot, ending);
  }
  return ok({ visit, endings });
}
