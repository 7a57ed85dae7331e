import type { Sql } from '../host.ts';
import { forgetCensus } from '../store/census.ts';

/** A row may hold a megabyte. */
const ROWS_AT_ONCE = 200;
const SMALL_TABLES = ['effects', 'timers', 'outbox', 'jobs', 'places', 'change_requests', 'uploads'];

/** After this nothing leads to the run. Its journal and cells are left to `removeBulk`. */
export function removeRun(sql: Sql, n: number): void {
  sql.run('DELETE FROM runs WHERE n = ?', n);
  forgetCensus(sql);
  for (const table of SMALL_TABLES) sql.run(`DELETE FROM ${table} WHERE run = ?`, n);
}

/** Removes some of a run's journal and cells, and says whether that was all. */
export function removeBulk(sql: Sql, n: number): boolean {
  const rows = `FROM journal WHERE id > ?1 << 32 AND id < (?1 + 1) << 32 ORDER BY id LIMIT ${ROWS_AT_ONCE}`;
  sql.run(`DELETE FROM late_events WHERE (at, run, seq) IN (SELECT at, id >> 32, id & 0xffffffff ${rows})`, n);
  return [
    `DELETE FROM journal WHERE id IN (SELECT id ${rows}) RETURNING 1`,
    `DELETE FROM cells WHERE rowid IN (SELECT rowid FROM cells WHERE run = ? LIMIT ${ROWS_AT_ONCE}) RETURNING 1`,
  ].every((statement) => sql.run(statement, n).length < ROWS_AT_ONCE);
}
