import * as v from 'valibot';
import { duration } from '../duration.ts';
import { fields, graphField } from '../fields.ts';
import { jsonObject } from '../json.ts';
import { key, requiredKey, wholeNumber } from '../keys.ts';
import { LIMITS } from '../limits.ts';
import { graphNodeKeys, nextKey, nodeKeys } from './routing.ts';

const retry = v.strictObject({
  attempts: key(wholeNumber(1, LIMITS.attempts), 'How often to try, counting the first. Default: 1.'),
  backoff: key(duration, 'The wait before the second attempt, doubled for each later one. Default: 1s.'),
  max_backoff: key(duration, 'The longest wait between attempts. Default: 5m, or `backoff` if longer.'),
});

export const file = v.strictObject({
  type: requiredKey(v.literal('action'), 'Does something: sets values or makes a call.'),
  ...nodeKeys,
  uses: requiredKey(v.string(), 'The action: `set` or `http`.'),
  with: key(jsonObject, "The action's input."),
  output: key(fields, 'Fields that the result must have.'),
  timeout: key(duration, 'How long one attempt may take. Default: 30s.'),
  retry: key(retry, 'Try again after a failure that may pass.'),
  next: nextKey(['done', 'failed']),
});

export const graph = v.strictObject({
  type: v.literal('action'),
  ...graphNodeKeys,
  uses: v.string(),
  with: jsonObject,
  output: v.optional(v.array(graphField)),
  timeoutMs: v.number(),
  retry: v.strictObject({ attempts: v.number(), backoffMs: v.number(), maxBackoffMs: v.number() }),
});
