import { LIMITS } from '../../format/limits.ts';
import { lowerAsking } from '../asking.ts';
import type { Lower } from './lower.ts';

export const approval: Lower<'approval'> = (node, lowering) => {
  const { quorum = 1 } = node;
  const byRole = typeof quorum === 'number' ? [] : Object.entries(quorum);
  for (const [name] of byRole) {
    lowering.sites.people.push({ path: lowering.at(['quorum', name]), name, needs: 'approve', roleOnly: true });
  }
  if (byRole.reduce((sum, [, count]) => sum + count, 0) > LIMITS.quorum) {
    lowering.report(['quorum'], 'over-limit', `a quorum is at most ${LIMITS.quorum} people`, 'lower it');
  }
  const asking = lowerAsking(node, lowering);
  return {
    type: 'approval',
    prompt: lowering.template(['prompt'], node.prompt),
    quorum,
    selfApproval: node.self_approval ?? true,
    exclude: lowering.condition(['exclude'], node.exclude),
    asking: { ...asking, people: asking.people ?? (byRole.length > 0 ? byRole.map(([role]) => role) : undefined) },
    next: lowering.next(node.next, 'approved', ['approved', 'rejected', 'revised']),
  };
};
