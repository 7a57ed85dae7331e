import type { Entry, Transition } from '../engine/events.ts';
import type { EventDocument } from '../format/documents.ts';
import { LIMITS } from '../format/limits.ts';
import type { Sql } from './host.ts';

/** An entry holds at most one output, so a row that is closed at this size stays below 2 MB. */
const ROW_CHARS = 100_000;
const ROWS_PER_READ = 8;

/** A transition's entries share a row: rows written are what Cloudflare bills. */
export function appendEntries(sql: Sql, run: number, { head, entries }: Transition): void {
  let row: string[] = [];
  let chars = 0;
  for (const [index, entry] of entries.entries()) {
    const text = JSON.stringify(entry);
    row.push(text);
    chars += text.length;
    const left = entries.length - 1 - index;
    if (left > 0 && chars < ROW_CHARS) continue;
    sql.run(
      'INSERT INTO journal VALUES ((? << 32) | ?, ?, ?)',
      run,
      head.seq - left,
      head.updatedAt,
      `[${row.join(',')}]`,
    );
    [row, chars] = [[], 0];
  }
}

/** The events after `after`, up to a page's worth. */
export function readEvents(sql: Sql, run: number, after: number, limit: number): EventDocument[] {
  const events: EventDocument[] = [];
  for (let [from, chars] = [after, 0]; ; ) {
    const rows = sql.run<{ last: number; at: number; entries: string }>(
      'SELECT id & 0xffffffff AS last, at, entries FROM journal WHERE id > (? << 32) | ? AND id < (? << 32) ORDER BY id LIMIT ?',
      run,
      from,
      run + 1,
      ROWS_PER_READ,
    );
    for (const { last, at, entries: text } of rows) {
      const entries = JSON.parse(text) as Entry[];
      const all = entries.map(
        (entry, index) =>
          ({ seq: last - entries.length + 1 + index, at: new Date(at).toISOString(), ...entry }) as EventDocument,
      );
      events.push(...all.filter(({ seq }) => seq > after));
      [from, chars] = [last, chars + text.length];
      if (events.length >= limit || chars >= LIMITS.pageBytes) return events.slice(0, limit);
    }
    if (rows.length < ROWS_PER_READ) return events;
  }
}
