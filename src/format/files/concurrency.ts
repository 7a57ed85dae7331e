import * as v from 'valibot';
import { LIMITS } from '../limits.ts';
import { key, template, wholeNumber } from './keys.ts';

const overflow = v.picklist(['queue', 'skip', 'cancel']);
export type Overflow = v.InferOutput<typeof overflow>;

export const concurrencyFile = v.strictObject({
  key: key(template, 'Runs with the same key share the limit. It sees `input` and `vars`. Default: one for all runs.'),
  limit: key(wholeNumber(1, LIMITS.runsPerKey), 'How many runs of one key may go at once. Default: 1.'),
  overflow: key(overflow, 'What a start does when the limit is reached. Default: queue.'),
});

export const graphConcurrency = v.strictObject({ key: v.string(), limit: v.number(), overflow });
