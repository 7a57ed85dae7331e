import type { Lower } from './lower.ts';

export const approval: Lower<'approval'> = (node, lowering) => ({
  type: 'approval',
  prompt: lowering.template(['prompt'], node.prompt),
  quorum: node.quorum ?? 1,
  selfApproval: node.self_approval ?? true,
  asking: lowering.asking(node),
  next: lowering.next(node.next, 'approved', ['approved', 'rejected', 'revised']),
});
