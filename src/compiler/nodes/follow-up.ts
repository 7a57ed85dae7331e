import type { Lower } from './lower.ts';

export const followUp: Lower<'follow-up'> = (node, lowering) => ({
  type: 'follow-up',
  prompt: lowering.template(['prompt'], node.prompt),
  fields: lowering.fields(['fields'], node.fields),
  asking: lowering.asking(node),
  next: lowering.next(node.next, 'answered', ['answered', 'cancelled']),
});
