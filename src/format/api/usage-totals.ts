import * as v from 'valibot';
import { usage } from '../models.ts';

export const HOUR_MS = 3_600_000;
export const GROUPINGS = ['day', 'hour', 'pipeline', 'provider', 'model'] as const;
export type Grouping = (typeof GROUPINGS)[number];

export interface UsageQuery {
  /** Whole hours, in milliseconds. `to` is the first that is left out. */
  readonly from: number;
  readonly to: number;
  readonly pipeline?: string;
  readonly by: readonly Grouping[];
}

/** `cost` leaves out the `unpricedCalls`. */
const totals = v.object({ calls: v.number(), ...usage.entries, unpricedCalls: v.number() });
export type Totals = v.InferOutput<typeof totals>;

const group = v.optional(v.string());
const usageRow = v.object({
  day: group,
  hour: group,
  pipeline: group,
  provider: group,
  /** Null where a command chose its own. */
  model: v.nullish(v.string()),
  ...totals.entries,
});
export type UsageRow = v.InferOutput<typeof usageRow>;

export const usageReport = v.object({
  from: v.string(),
  to: v.string(),
  by: v.pipe(v.array(v.picklist(GROUPINGS)), v.readonly()),
  rows: v.array(usageRow),
  total: totals,
});
export type UsageReport = v.InferOutput<typeof usageReport>;
