import { END } from '../../format/nodes/routing.ts';
import { suggest } from '../../format/wording.ts';
import type { Rule } from './rule.ts';

export const targets: Rule = ({ source, sites, graph, nodeIds }) => {
  const start = source.tree(['start']) ? [{ path: ['start'], to: graph.start, ends: [] }] : [];
  for (const { path, to, ends } of [...start, ...sites.edges.map((edge) => ({ ...edge, ends: [END] }))]) {
    if (nodeIds.has(to) || (ends as string[]).includes(to)) continue;
    source.report(source.value(path), {
      code: 'unknown-target',
      message: `there is no node \`${to}\``,
      hint: suggest(to, [...new Set([...nodeIds, ...ends])]),
    });
  }
  if (nodeIds.has(END)) {
    source.report(source.key(['nodes', END]), {
      code: 'invalid-name',
      message: '`end` is the target that ends a run, so no node can have that id',
      hint: 'call it `done`',
    });
  }
};
