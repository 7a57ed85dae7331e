import { type Problem, problem } from '../format/problems.ts';
import type { Sql } from './host.ts';

/** Store version N is the first N of these. A released one is never edited; add another. */
const MIGRATIONS: readonly (readonly string[])[] = [
  [
    'CREATE TABLE graphs (version TEXT NOT NULL, part INTEGER NOT NULL, text TEXT NOT NULL, UNIQUE (version, part))',
    'CREATE TABLE runs (n INTEGER PRIMARY KEY, id TEXT NOT NULL UNIQUE, pipeline TEXT NOT NULL, status TEXT NOT NULL, state TEXT NOT NULL)',
    'CREATE INDEX runs_by_pipeline ON runs (pipeline, id)',
    'CREATE INDEX runs_by_status ON runs (status, id, pipeline)',
    'CREATE TABLE cells (run INTEGER NOT NULL, name TEXT NOT NULL, part INTEGER NOT NULL, text TEXT NOT NULL, UNIQUE (run, name, part))',
    // The id is the run's `n` above the last entry's `seq`, which spares the table an index.
    'CREATE TABLE journal (id INTEGER PRIMARY KEY, at INTEGER NOT NULL, entries TEXT NOT NULL)',
    'CREATE TABLE effects (run INTEGER NOT NULL, visit INTEGER NOT NULL, lease INTEGER NOT NULL, held INTEGER NOT NULL, PRIMARY KEY (run, visit)) WITHOUT ROWID',
    'CREATE TABLE timers (run INTEGER NOT NULL, visit INTEGER NOT NULL, at INTEGER NOT NULL, PRIMARY KEY (run, visit)) WITHOUT ROWID',
    'CREATE INDEX timers_by_time ON timers (at)',
    'CREATE TABLE inbox (key TEXT NOT NULL, position TEXT NOT NULL, PRIMARY KEY (key, position)) WITHOUT ROWID',
    'CREATE TABLE start_keys (key TEXT PRIMARY KEY, run INTEGER NOT NULL, fingerprint TEXT) WITHOUT ROWID',
    'CREATE TABLE schedules (name TEXT PRIMARY KEY, spec TEXT NOT NULL, next_at INTEGER, last_run TEXT) WITHOUT ROWID',
  ],
  [
    'ALTER TABLE store ADD COLUMN origin TEXT',
    'CREATE TABLE outbox (run INTEGER NOT NULL, seq INTEGER NOT NULL, channel TEXT NOT NULL, type TEXT NOT NULL, visit INTEGER, at INTEGER NOT NULL, attempts INTEGER NOT NULL, due_at INTEGER NOT NULL, PRIMARY KEY (run, seq, channel)) WITHOUT ROWID',
    'CREATE INDEX outbox_by_time ON outbox (channel, due_at)',
  ],
  [
    'ALTER TABLE schedules DROP COLUMN last_run',
    'CREATE TABLE places (ticket INTEGER PRIMARY KEY, lane TEXT NOT NULL, run INTEGER NOT NULL, waiting INTEGER NOT NULL)',
    'CREATE INDEX places_by_lane ON places (lane, waiting)',
    'CREATE INDEX places_by_run ON places (run)',
    'CREATE TABLE subjects (url TEXT NOT NULL, id TEXT NOT NULL, PRIMARY KEY (url, id)) WITHOUT ROWID',
    'CREATE TABLE trigger_events (id TEXT PRIMARY KEY, pipeline TEXT NOT NULL, outcome TEXT NOT NULL, start_key TEXT NOT NULL, parts INTEGER NOT NULL, document TEXT NOT NULL) WITHOUT ROWID',
    'CREATE INDEX trigger_events_by_pipeline ON trigger_events (pipeline, id)',
    'CREATE INDEX trigger_events_by_outcome ON trigger_events (outcome, id)',
    'CREATE TABLE payloads (event TEXT NOT NULL, part INTEGER NOT NULL, text TEXT NOT NULL, UNIQUE (event, part))',
  ],
];

export interface Seat {
  readonly index: number;
  readonly count: number;
}

/** Which partition of how many this store was made for, if it has been made. */
export function storedSeat(sql: Sql): (Seat & { readonly version: number }) | undefined {
  if (sql.run("SELECT 1 FROM sqlite_master WHERE name = 'store'").length === 0) return undefined;
  return sql.run<Seat & { version: number }>(
    'SELECT version, partition_index AS "index", partition_count AS count FROM store',
  )[0];
}

/** Brings the store up to date, or leaves it untouched and says why it cannot be used. */
export function migrate(sql: Sql, { index, count }: Seat): Problem | undefined {
  const stored = storedSeat(sql);
  const version = stored?.version ?? 0;
  if (version > MIGRATIONS.length) {
    return problem(
      'STORE_MISMATCH',
      `The store has version ${version}, and this Holdpoint knows up to ${MIGRATIONS.length}.`,
      'Run the newer Holdpoint that wrote it. Nothing was changed.',
    );
  }
  if (stored !== undefined && stored.count !== count) {
    return problem(
      'STORE_MISMATCH',
      `The store was made with \`partitions: ${stored.count}\`, and the settings give ${count}.`,
      `Set \`partitions: ${stored.count}\` in holdpoint.yaml. Nothing was changed.`,
    );
  }
  if (version === MIGRATIONS.length) return undefined;
  sql.transaction(() => {
    if (stored === undefined) {
      sql.run(
        'CREATE TABLE store (version INTEGER NOT NULL, partition_index INTEGER NOT NULL, partition_count INTEGER NOT NULL)',
      );
      sql.run('INSERT INTO store VALUES (0, ?, ?)', index, count);
    }
    for (const statement of MIGRATIONS.slice(version).flat()) sql.run(statement);
    sql.run('UPDATE store SET version = ?', MIGRATIONS.length);
  });
  return undefined;
}
