import type { Surroundings } from '../lowering/lowering.ts';
import { isDoneUnasked } from '../unasked.ts';
import type { Lower } from './lower.ts';

export const parallel: Lower<'parallel'> = (node, lowering) => {
  const { body } = lowering.within as Surroundings;
  const branches = lowering.source
    .ordered(lowering.at(['branches']), node.branches)
    .map(([name, { nodes }]) => ({ name, ...body([...lowering.base, 'branches', name, 'nodes'], nodes) }));
  const block = { type: 'parallel' as const, branches, join: node.join ?? 'all', next: {} };
  const answers = isDoneUnasked(block, () => undefined) ? ['rejected'] : ['rejected', 'done'];
  return { ...block, next: lowering.next(node.next, 'done', answers) };
};
