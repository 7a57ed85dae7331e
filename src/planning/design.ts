import type { Source } from '../compiler/reading/source.ts';
import { compileExpression } from '../expression/expression.ts';
import type { Graph } from '../format/graph.ts';
import type { Path } from '../format/json.ts';
import { builtInOf } from '../format/needs.ts';
import type { Body } from '../format/nodes/body.ts';
import type { GraphNode } from '../format/nodes/index.ts';
import { addressOf, bodiesIn } from '../rehearsal/addresses.ts';
import { changesThings, needlessWaits, readsNode } from './dependencies.ts';

// The graph shows where a step could run in parallel or have a check. Only the drafter knows whether it should, so it does or says why not.

/** A node's key for those reasons. As an `x-` key it means nothing to a run. */
const WHY_NOT = 'x-why-not';

const CHECKS = {
  requires: { key: 'requires', is: 'what must hold before it runs' },
  skip_if: { key: 'skipIf', is: 'how to tell that its work is done already' },
  ensures: { key: 'ensures', is: 'what its result must show' },
} as const;

type Check = keyof typeof CHECKS;

/** What a step goes without, and the drafter's reason. */
export interface Omission {
  readonly step: string;
  readonly omits: 'parallel' | Check;
  readonly reason: string;
}

export interface Design {
  readonly problems: readonly string[];
  readonly omissions: readonly Omission[];
}

/** A Change Request makes its own checks, and is never opened twice. */
function missingChecks(node: GraphNode): Check[] {
  if (node.type !== 'action' || !changesThings(node) || builtInOf(node) === 'change-request') return [];
  return (Object.keys(CHECKS) as Check[]).filter((check) => node[CHECKS[check].key] === undefined);
}

/** Why each of a node's checks is none. */
function idleChecks(id: string, node: GraphNode): [Check, string][] {
  return (Object.keys(CHECKS) as Check[]).flatMap((check): [Check, string][] => {
    const source = node.type === 'action' ? node[CHECKS[check].key] : undefined;
    if (source === undefined) return [];
    if (compileExpression(source).references.length === 0) return [[check, 'reads nothing, so it checks nothing']];
    return check === 'ensures' && !readsNode(source, id) ? [[check, `does not read its result, \`nodes.${id}\``]] : [];
  });
}

/** Holds a draft to running independent steps in parallel, and to checking the steps that change things. */
export function reviewDesign(graph: Graph, source: Source, file: string): Design {
  const problems: string[] = [];
  const omissions: Omission[] = [];
  const callees = new Map(Object.entries(graph.pipelines ?? {}));
  const review = (body: Body, base: Path, scope: string | undefined): void => {
    const waits = needlessWaits(body, callees);
    for (const [id, node] of Object.entries(body.nodes)) {
      const [path, step, before] = [[...base, 'nodes', id], addressOf(scope, id), waits.get(id)];
      const report = (text: string, ...keys: string[]): void =>
        void problems.push(`${file}:${source.lineOf(source.key([...path, ...keys]).start).number} ${text}`);
      const unexplained = (omits: Omission['omits']): boolean => {
        const given = source.tree([...path, WHY_NOT, omits]);
        const reason = given?.kind === 'scalar' && typeof given.value === 'string' ? given.value.trim() : '';
        if (reason !== '') omissions.push({ step, omits, reason });
        return reason === '';
      };

      if (before !== undefined && unexplained('parallel')) {
        report(
          `\`${id}\` waits for \`${before}\`, and reads nothing of it. If their order does not matter, make them branches of a \`parallel\`. If it does, say why on \`${id}\`: \`${WHY_NOT}: { parallel: REASON }\`.`,
        );
      }
      const missing = missingChecks(node).filter(unexplained);
      if (missing.length > 0) {
        const lacks = missing.map((check) => `\`${check}\` (${CHECKS[check].is})`).join(', ');
        report(
          `\`${id}\` can change things, and lacks ${lacks}. Add each that applies. For any other, say why not: \`${WHY_NOT}: { ${missing[0]}: REASON }\`.`,
        );
      }
      for (const [check, fault] of idleChecks(id, node)) report(`The \`${check}\` of \`${id}\` ${fault}.`, check);
      for (const inner of bodiesIn(node)) {
        if (inner.name === undefined) review(inner, path, step);
        else review(inner, [...path, 'branches', inner.name], addressOf(step, inner.name));
      }
    }
  };
  review(graph, [], undefined);
  return { problems, omissions };
}
