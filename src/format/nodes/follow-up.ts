import * as v from 'valibot';
import { fields, graphField } from '../fields.ts';
import { key, requiredKey, template } from '../keys.ts';
import { askingKeys, assigneesKey, graphAsking } from './asking.ts';
import { graphNodeKeys, nextKey, nodeKeys } from './routing.ts';

export const file = v.strictObject({
  type: requiredKey(v.literal('follow-up'), 'Asks a person or an agent for values.'),
  ...nodeKeys,
  prompt: key(template, 'The question.'),
  fields: requiredKey(
    v.pipe(fields, v.minEntries(1, 'at least one field')),
    'What to ask for: names and their JSON Schemas.',
  ),
  ...askingKeys,
  assignees: assigneesKey,
  next: nextKey(['answered', 'timeout', 'cancelled']),
});

export const graph = v.strictObject({
  type: v.literal('follow-up'),
  ...graphNodeKeys,
  prompt: v.optional(v.string()),
  fields: v.array(graphField),
  asking: graphAsking,
});
