import type { Lower } from './lower.ts';

export const end: Lower<'end'> = (node, lowering) => {
  if (node.error !== undefined) {
    lowering.refuseIdle(['output'], 'a run that ends with `error` has none', 'keep one of the two');
  }
  return {
    type: 'end',
    output: lowering.template(['output'], node.output),
    error: lowering.template(['error'], node.error),
    next: {},
  };
};
