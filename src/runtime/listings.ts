import { requestState, runState } from '../engine/documents.ts';
import { inboxKeysOf } from '../engine/entitlement.ts';
import type { RequestState, RunState } from '../format/documents.ts';
import { formatRequestId, parseRequestId } from '../format/ids.ts';
import type { TriggerEvent } from '../format/trigger-events.ts';
import type { EventFilter, Page, PageRequest, RunFilter } from './commands.ts';
import type { Sql } from './host.ts';
import { StoredRun } from './stored-run.ts';
import { loadEvent } from './trigger-events.ts';

const ABOVE_ALL = '~';
const TIME_CHARS = 9;
/** Bounds the search through requests that are filed for a caller who is barred from them or has signed. */
const SCANNED_REQUESTS = 1_000;

export function inboxPosition(runId: string, visit: number, openedAt: number): string {
  return openedAt.toString(32).padStart(TIME_CHARS, '0') + formatRequestId(runId, visit);
}

/** The newest ids below a page's cursor whose columns have these values. */
function idsIn(
  sql: Sql,
  from: string,
  columns: Record<string, string | undefined>,
  { cursor = ABOVE_ALL, limit }: PageRequest,
): string[] {
  const filters = Object.entries(columns).filter((filter): filter is [string, string] => filter[1] !== undefined);
  const rows = sql.run<{ id: string }>(
    `SELECT id FROM ${from} WHERE ${filters.map(([column]) => `${column} = ? AND `).join('')}id < ? ORDER BY id DESC LIMIT ?`,
    ...filters.map(([, value]) => value),
    cursor,
    limit + 1,
  );
  return rows.map(({ id }) => id);
}

export function listRuns(sql: Sql, page: PageRequest & RunFilter): Page<RunState> {
  const { pipeline, status, subject: url, caller } = page;
  const runs = status === undefined ? 'runs' : 'runs INDEXED BY runs_by_status';
  // CROSS fixes the order of the join, so that only the subject's runs are read.
  const from = url === undefined ? runs : 'subjects CROSS JOIN runs USING (id)';
  return fillPage(idsIn(sql, from, { url, pipeline, status }, page), page, (id) =>
    runState(StoredRun.load(sql, id) as StoredRun, caller),
  );
}

export function listTriggerEvents(sql: Sql, page: PageRequest & EventFilter): Page<TriggerEvent> {
  const { pipeline, outcome } = page;
  return fillPage(idsIn(sql, 'trigger_events', { pipeline, outcome }, page), page, (id) => loadEvent(sql, id)?.event);
}

export function listRequests(sql: Sql, page: PageRequest): Page<RequestState> {
  const { cursor = ABOVE_ALL, limit, caller } = page;
  const keys = inboxKeysOf(caller);
  function* filed(): Generator<string> {
    for (let below = cursor; ; ) {
      const query = 'SELECT position FROM inbox WHERE key = ? AND position < ? ORDER BY position DESC LIMIT ?';
      const found = keys.flatMap((key) =>
        sql.run<{ position: string }>(query, key, below, limit + 1).map(({ position }) => position),
      );
      const batch = [...new Set(found)]
        .sort()
        .reverse()
        .slice(0, limit + 1);
      yield* batch;
      if (batch.length <= limit) return;
      below = batch.at(-1) as string;
    }
  }
  return fillPage(filed(), page, (position) => {
    const { runId, visit } = parseRequestId(position.slice(TIME_CHARS)) as { runId: string; visit: number };
    const request = requestState(StoredRun.load(sql, runId) as StoredRun, visit, caller);
    return request?.canReply ? request : undefined;
  });
}

function fillPage<T>(
  positions: Iterable<string>,
  { limit, maxChars }: PageRequest,
  load: (position: string) => T | undefined,
): Page<T> {
  const items: { position: string; item: T }[] = [];
  let [chars, scanned, stoppedAt] = [0, 0, ''];
  for (const position of positions) {
    if (items.length >= limit || chars >= maxChars || scanned++ >= SCANNED_REQUESTS) return { items, stoppedAt };
    stoppedAt = position;
    const item = load(position);
    if (item === undefined) continue;
    items.push({ position, item });
    chars += JSON.stringify(item).length;
  }
  return { items };
}

/** One page from those of all partitions. Nothing below where any of them stopped is known to be next. */
export function mergePages<T>(pages: readonly Page<T>[], limit: number): { items: T[]; cursor: string | null } {
  const floor = pages.reduce((highest, { stoppedAt = '' }) => (stoppedAt > highest ? stoppedAt : highest), '');
  const known = pages
    .flatMap(({ items }) => items)
    .filter(({ position }) => position >= floor)
    .sort((a, b) => (a.position < b.position ? 1 : -1));
  const cursor = known.length > limit ? known[limit - 1]?.position : floor;
  return { items: known.slice(0, limit).map(({ item }) => item), cursor: cursor || null };
}
