import { CELLS } from '../engine/cells.ts';
import type { Fork } from '../engine/events.ts';
import { heritageOf } from '../engine/heritage.ts';
import type { EventDocument, ForkBody } from '../format/api/documents.ts';
import { canonical, type JsonObject } from '../format/json.ts';
import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import type { Sql } from './host.ts';
import { readEvents } from './store/journal.ts';
import type { StoredRun } from './store/stored-run.ts';

const EVENTS_PER_READ = 5_000;

/** What a fork starts with. The original is only read. */
export function planFork(
  sql: Sql,
  original: StoredRun,
  { from, input: changes, values }: ForkBody,
): Result<{ input: JsonObject; fork: Fork }, Problem> {
  function* journal(): Generator<EventDocument> {
    for (let after = 0; after < original.head.seq; ) {
      const events = readEvents(sql, original.n, after, EVENTS_PER_READ);
      yield* events;
      after = events.at(-1)?.seq ?? Infinity;
    }
  }
  const heritage = heritageOf(journal, from);
  if (!heritage.ok) return heritage;
  if (values !== undefined && heritage.value.slot === undefined) {
    return err(
      problem(
        'INVALID_REQUEST',
        '`values` is an answer, and `from` is not a visit that asked a question.',
        'Change inputs with `input`.',
      ),
    );
  }
  const before = original.get(CELLS.input([])) ?? {};
  const input = { ...before, ...changes };
  const changed = values !== undefined || canonical(input) !== canonical(before);
  return ok({ input, fork: { of: original.head, heritage: heritage.value, changed, values } });
}
