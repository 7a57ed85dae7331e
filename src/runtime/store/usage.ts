import type { Transition } from '../../engine/events.ts';
import {
  type Grouping,
  HOUR_MS,
  type Totals,
  type UsageQuery,
  type UsageReport,
  type UsageRow,
} from '../../format/api/usage-totals.ts';
import { LIMITS } from '../../format/limits.ts';
import { addUsage, type Usage } from '../../format/models.ts';
import type { Sql } from '../host.ts';

const COLUMNS: Record<Grouping, string> = {
  day: "strftime('%Y-%m-%d', at / 1000, 'unixepoch')",
  hour: "strftime('%Y-%m-%dT%H:00:00.000Z', at / 1000, 'unixepoch')",
  pipeline: 'pipeline',
  provider: 'provider',
  // A key's column cannot be null.
  model: "nullif(model, '')",
};

const NOTHING: Totals = { calls: 0, input: 0, cachedInput: 0, output: 0, cost: null, unpricedCalls: 0 };

/** In the transaction that journals the calls, so that the totals and the journals cannot differ. */
export function countUsage(sql: Sql, { head, entries }: Transition): void {
  for (const entry of entries) {
    if (entry.type !== 'model.usage') continue;
    const { input, cachedInput, output, cost } = entry.usage as Usage;
    sql.run(
      `INSERT INTO usage VALUES (?, ?, ?, ?, 1, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET
        calls = calls + 1, input = input + excluded.input, cached_input = cached_input + excluded.cached_input,
        output = output + excluded.output, cost = cost + excluded.cost, unpriced = unpriced + excluded.unpriced`,
      head.updatedAt - (head.updatedAt % HOUR_MS),
      head.pipeline,
      String(entry.provider ?? ''),
      String(entry.model ?? ''),
      input,
      cachedInput,
      output,
      cost ?? 0,
      Number(cost === null),
    );
  }
}

/** One partition's share. It stops one row past the limit, which is enough to refuse the query. */
export function readUsage(sql: Sql, { from, to, pipeline, by }: UsageQuery): UsageRow[] {
  return sql.run<UsageRow>(
    `SELECT ${by.map((name) => `${COLUMNS[name]} AS ${name}`).join(', ')}, sum(calls) AS calls, sum(input) AS input,
      sum(cached_input) AS cachedInput, sum(output) AS output,
      iif(sum(unpriced) = sum(calls), NULL, round(sum(cost), 12)) AS cost, sum(unpriced) AS unpricedCalls
    FROM usage WHERE at >= ? AND at < ? AND pipeline = coalesce(?, pipeline)
    GROUP BY ${by.map((_, index) => index + 1).join(', ')} LIMIT ?`,
    from,
    to,
    pipeline ?? null,
    LIMITS.usageRows + 1,
  );
}

function add(sum: Totals, more: Totals): Totals {
  return {
    calls: sum.calls + more.calls,
    ...addUsage(sum, more),
    unpricedCalls: sum.unpricedCalls + more.unpricedCalls,
  };
}

export function mergeUsage(shares: readonly UsageRow[][], { from, to, by }: UsageQuery): UsageReport {
  const groups = new Map<string, UsageRow>();
  for (const row of shares.flat()) {
    const key = by.map((name) => row[name]).join('\0');
    groups.set(key, { ...row, ...add(groups.get(key) ?? NOTHING, row) });
  }
  const rows = [...groups].sort(([a], [b]) => (a < b ? -1 : 1)).map(([, row]) => row);
  return {
    from: new Date(from).toISOString(),
    to: new Date(to).toISOString(),
    by,
    rows,
    total: rows.reduce(add, NOTHING),
  };
}
