import { keyOf } from '../frames.ts';
import type { Behaviour } from './behaviour.ts';
import { cancelParts, guarded, keepPart, openBlock, openPart, outputOfPart, spoiled } from './block.ts';

export const parallel: Behaviour<'parallel'> = {
  good: ['done'],

  enter: ({ branches }, step) =>
    guarded(step, () => {
      openBlock(step, branches.length);
      for (const { name, start } of branches) openPart(step, name, start);
      return undefined;
    }),

  partEnded: ({ branches, join }, step, scope, close) =>
    guarded(step, () => {
      if (close.status !== 'completed') return spoiled(step, scope, close, 'branch');
      const output = close.output ?? null;
      if (join === 'any') {
        cancelParts(step);
        return { outcome: 'done', output: { [keyOf(scope)]: output } };
      }
      if (!keepPart(step, scope, output)) return undefined;
      return {
        outcome: 'done',
        output: Object.fromEntries(branches.map(({ name }) => [name, outputOfPart(step, name)])),
      };
    }),
};
