import * as v from 'valibot';
import { expression, key, listOf, requiredKey, wholeNumber } from '../files/keys.ts';
import { LIMITS } from '../limits.ts';

/** The target that ends the run. */
export const END = 'end';

const branch = v.strictObject({
  when: key(expression, 'Take this entry if the expression holds. The last entry has none.'),
  to: requiredKey(v.string(), 'A node id, or `end`.'),
});

export const target = v.union([v.string(), listOf(branch)]);
export type Target = v.InferOutput<typeof target>;

export const nodeKeys = {
  description: key(v.string(), 'What this node is for.'),
  max_visits: key(wholeNumber(1, LIMITS.visitsPerRun), 'Entering once more than this gives the outcome `exhausted`.'),
};

/** `next`, for a node with these outcomes. */
export function nextKey(outcomes: readonly string[]) {
  const routes = Object.fromEntries(
    [...outcomes, 'exhausted'].map((outcome) => [outcome, key(target, `Where to go on \`${outcome}\`.`)]),
  );
  return key(
    v.union([...target.options, v.strictObject(routes)]),
    'Where to go next: one target for the good outcome, or a map from outcome to target.',
  );
}

export const route = v.array(v.strictObject({ when: v.optional(v.string()), to: v.string() }));
export type Route = v.InferOutput<typeof route>;

export const graphNodeKeys = {
  description: v.optional(v.string()),
  maxVisits: v.optional(v.number()),
  /** Whether some expression reads its `history`, which is otherwise not kept. */
  keepsHistory: v.optional(v.boolean()),
  next: v.record(v.string(), route),
};
