import * as v from 'valibot';
import { duration } from '../duration.ts';
import { json } from '../json.ts';
import { key, listOf } from '../keys.ts';

export const people = listOf(v.string());

/** The keys of every node that asks. */
export const askingKeys = {
  show: key(json, 'Data to show beside the question.'),
  timeout: key(duration, 'How long to wait for an answer. Without it, the question waits for ever.'),
};

export const assigneesKey = key(people, 'The roles and principals who may answer. Default: all with `reply`.');

export const graphAsking = v.strictObject({
  show: v.optional(json),
  timeoutMs: v.optional(v.number()),
  /** Assignees or approvers. */
  people: v.optional(v.array(v.string())),
});
export type Asking = v.InferOutput<typeof graphAsking>;
