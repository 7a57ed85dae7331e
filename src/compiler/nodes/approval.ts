import { LIMITS } from '../../format/limits.ts';
import { lowerAsking, lowerPeople } from '../lowering/asking.ts';
import type { Lower } from './lower.ts';

export const approval: Lower<'approval'> = (node, lowering) => {
  const { quorum = 1, exclude } = node;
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
    exclude: Array.isArray(exclude)
      ? lowerPeople(['exclude'], exclude, undefined, lowering)
      : lowering.condition(['exclude'], exclude),
    asking: { ...asking, people: asking.people ?? (byRole.length > 0 ? byRole.map(([role]) => role) : undefined) },
    next: lowering.next(node.next, 'approved', ['approved', 'rejected', 'revised']),
  };
};
