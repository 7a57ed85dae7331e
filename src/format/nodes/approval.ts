import * as v from 'valibot';
import { key, requiredKey, template, wholeNumber } from '../keys.ts';
import { LIMITS } from '../limits.ts';
import { askingKeys, graphAsking, people } from './asking.ts';
import { graphNodeKeys, nextKey, nodeKeys } from './routing.ts';

export const file = v.strictObject({
  type: requiredKey(v.literal('approval'), 'Holds the run until enough people sign.'),
  ...nodeKeys,
  prompt: key(template, 'What is being approved.'),
  approvers: key(people, 'The roles and principals who may decide. Default: every human with `approve`.'),
  quorum: key(wholeNumber(1, LIMITS.quorum), 'How many different people must approve. Default: 1.'),
  self_approval: key(v.boolean(), 'Whether whoever started the run or gave its inputs may decide. Default: true.'),
  ...askingKeys,
  next: nextKey(['approved', 'rejected', 'revised', 'timeout']),
});

export const graph = v.strictObject({
  type: v.literal('approval'),
  ...graphNodeKeys,
  prompt: v.optional(v.string()),
  quorum: v.number(),
  selfApproval: v.boolean(),
  asking: graphAsking,
});
