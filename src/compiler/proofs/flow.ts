import { isTemplate, soleHole } from '../../expression/template.ts';
import { own } from '../../format/json.ts';
import type { GraphNodes } from '../../format/nodes/body.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { END, type Route } from '../../format/nodes/routing.ts';
import type { Subject } from '../rules/rule.ts';
import { flag, literalsOfSource } from './conditions.ts';
import { type Aliases, uniqueName } from './expression-paths.ts';
import { equals, finished, has, type Literal, visited } from './literals.ts';

/** One way in which a visit of a node can end. */
export interface Exit {
  readonly from: string;
  readonly outcome: string;
  /** False for `exhausted`, which leaves the node as its last visit did. */
  readonly entered: boolean;
  readonly output: boolean;
  readonly failure: boolean;
  /** Whether a person or an agent has just given its output. */
  readonly answered: boolean;
  /** Undefined where the outcome is not routed. */
  readonly route: Route | undefined;
  /** What held when the visit began, and what holds of its output. */
  readonly before: readonly Literal[];
  readonly after: readonly Literal[];
}

export interface Edge {
  readonly exit: Exit;
  readonly guard: readonly Literal[];
}

/** The routes of one map of nodes, backwards. */
export interface Flow {
  readonly subject: Subject;
  readonly exits: ReadonlyMap<string, readonly Exit[]>;
  readonly incoming: ReadonlyMap<string, readonly Edge[]>;
  /** The block that it is in. */
  readonly outer?: { readonly flow: Flow; readonly node: string };
  /** The items and indexes in scope. */
  readonly aliases: Aliases;
}

/** The outcomes that complete a run where they are not routed. */
export const COMPLETING = ['done', 'skipped', 'answered', 'met', 'approved'];

export function nodeOf({ subject }: Flow, id: string): GraphNode | undefined {
  return own(subject.graph.nodes, id);
}

/** The nearest flow, from this one outwards, that has the node. */
export function ownerOf(flow: Flow | undefined, id: string): Flow | undefined {
  return flow === undefined || flow.subject.nodeIds.has(id) ? flow : ownerOf(flow.outer?.flow, id);
}

/** What is known when an entry of a list of conditions is tried: those before it did not hold. */
export function failedBefore(
  entries: readonly { readonly when?: string }[],
  index: number,
  aliases: Aliases,
): Literal[] {
  return entries.slice(0, index).flatMap(({ when }) => literalsOfSource(when, false, aliases));
}

/** What is known when an action's `with` is rendered. An operator can force past `requires`. */
export function cleared({ skipIf, requires, onFailure }: GraphNode<'action'>, aliases: Aliases): Literal[] {
  return [...literalsOfSource(skipIf, false, aliases), ...(onFailure ? [] : literalsOfSource(requires, true, aliases))];
}

function flagsOf(id: string, node: GraphNode<'action'>, aliases: Aliases): Literal[] {
  return Object.entries(node.uses === 'set' ? node.with : {}).flatMap(([name, value]) => {
    const hole = typeof value === 'string' && isTemplate(value) ? soleHole(value) : undefined;
    return hole ? flag(['nodes', id, name], hole.source, aliases) : [];
  });
}

export function exitsOf(from: string, node: GraphNode, aliases: Aliases): Exit[] {
  const exit = (outcome: string, rest: Partial<Exit> = {}): Exit => ({
    from,
    outcome,
    entered: true,
    output: false,
    failure: false,
    answered: false,
    route: own(node.next, outcome),
    before: [],
    after: [],
    ...rest,
  });
  const says = (field: string, value: unknown): Literal[] => [equals(['nodes', from, field], value)];
  const given = { output: true, answered: true };
  const timeout = 'asking' in node && node.asking.timeoutMs !== undefined ? [exit('timeout', { failure: true })] : [];
  const unanswered = [...timeout, exit('cancelled')];
  const exhausted =
    node.maxVisits === undefined
      ? []
      : [exit('exhausted', { entered: false, failure: true, before: [visited(from, 1)] })];

  const ways = ((): Exit[] => {
    switch (node.type) {
      case 'action': {
        const asks = node.onFailure !== undefined;
        const done = exit('done', {
          output: true,
          answered: node.agent?.canAsk ?? false,
          before: asks ? literalsOfSource(node.skipIf, false, aliases) : cleared(node, aliases),
          after: asks ? [] : [...literalsOfSource(node.ensures, true, aliases), ...flagsOf(from, node, aliases)],
        });
        // It may find nothing to change.
        const idles = node.changesCode && node.next.skipped !== undefined;
        const skipped = exit('skipped', {
          route: node.next.skipped ?? node.next.done,
          before: asks || idles ? [] : literalsOfSource(node.skipIf, true, aliases),
        });
        return [
          done,
          exit('failed', { failure: true }),
          ...(asks || idles || node.skipIf !== undefined ? [skipped] : []),
        ];
      }
      case 'decision': {
        const { choices, prompt, allowCustom } = node;
        const none = failedBefore(choices, choices.length, aliases);
        const ruled = choices.flatMap(({ key, when, next }, index) => {
          const before = [...failedBefore(choices, index, aliases), ...literalsOfSource(when, true, aliases)];
          return when === undefined && prompt !== undefined
            ? []
            : [exit(key, { output: true, route: next, before, after: says('choice', key) })];
        });
        if (prompt === undefined) return ruled;
        const asked = choices.map(({ key, next }) => exit(key, { ...given, route: next, after: says('choice', key) }));
        return [
          ...ruled,
          ...[...asked, ...(allowCustom ? [exit('custom', given)] : []), ...unanswered].map((each) => ({
            ...each,
            before: none,
          })),
        ];
      }
      case 'follow-up': {
        const stopsShort = node.allowPartial || node.maxRounds !== undefined;
        return [
          exit('answered', given),
          ...(stopsShort ? [exit('incomplete', { ...given, failure: true })] : []),
          ...unanswered,
        ];
      }
      case 'goal-check': {
        const before = node.goals.flatMap(({ check }) => literalsOfSource(check, true, aliases));
        const asks = node.goals.some(({ ask }) => ask !== undefined);
        const everyCheck = node.goals.map(({ check }) => `(${check})`).join(' && ');
        return [
          exit('met', { output: true, before, after: says('met', true) }),
          exit('unmet', {
            output: true,
            failure: true,
            before: asks ? [] : literalsOfSource(everyCheck, false, aliases),
            after: says('met', false),
          }),
          ...(asks ? unanswered : []),
        ];
      }
      case 'approval': {
        const choices = Object.entries({
          approved: 'approve',
          rejected: 'reject',
          ...(node.next.revised && { revised: 'revise' }),
        });
        return [
          ...choices.map(([outcome, choice]) =>
            exit(outcome, { output: true, failure: outcome === 'rejected', after: says('choice', choice) }),
          ),
          ...timeout,
        ];
      }
      case 'wait':
        return [exit('done')];
      case 'end':
        return [exit(node.error === undefined ? 'done' : 'failed', { output: true })];
      default: {
        const cases =
          node.type === 'parallel' ? node.branches.map(({ name }) => [has(['nodes', from, name])]) : undefined;
        const after = cases ? [{ text: `joined ${from}`, truth: true, about: [from], cases }] : [];
        return [
          exit('done', { output: true, after }),
          exit('failed', { failure: true }),
          exit('rejected', { failure: true }),
        ];
      }
    }
  })();
  const noted = ways.map((way) => ({
    ...way,
    after: [
      has(['nodes', from], way.output),
      finished(from),
      ...(way.failure ? [has(['errors', from])] : []),
      ...way.after,
    ],
  }));
  return [...noted, ...exhausted.map((way) => ({ ...way, after: [has(['errors', from])] }))];
}

/** The ways in which a map of nodes can complete. */
export function completionsOf(nodes: GraphNodes, aliases: Aliases = new Map()): Exit[] {
  return Object.entries(nodes)
    .flatMap(([id, node]) => exitsOf(id, node, aliases))
    .filter(({ route, outcome }) => (route ? route.some(({ to }) => to === END) : COMPLETING.includes(outcome)));
}

function aliasesIn(outer: Flow['outer']): Aliases {
  const block = outer && nodeOf(outer.flow, outer.node);
  if (outer === undefined || block?.type !== 'for-each') return outer?.flow.aliases ?? new Map();
  const depth = outer.flow.subject.base.length;
  const item = uniqueName('item', depth);
  return new Map([
    ...outer.flow.aliases,
    ['item', item],
    [block.as ?? 'item', item],
    ['index', uniqueName('index', depth)],
  ]);
}

function flowOf(subject: Subject, outer: Flow['outer']): Flow {
  const aliases = aliasesIn(outer);
  const exits = new Map(Object.entries(subject.graph.nodes).map(([id, node]) => [id, exitsOf(id, node, aliases)]));
  const incoming = new Map<string, Edge[]>([
    [END, []],
    ...[...subject.nodeIds].map((id): [string, Edge[]] => [id, []]),
  ]);
  for (const exit of [...exits.values()].flat()) {
    const route = exit.route ?? [];
    for (const [index, { when, to }] of route.entries()) {
      incoming
        .get(to)
        ?.push({ exit, guard: [...failedBefore(route, index, aliases), ...literalsOfSource(when, true, aliases)] });
    }
  }
  return { subject, exits, incoming, outer, aliases };
}

/** A flow for each map of nodes, each knowing the block around it. */
export function flowsOf(subjects: readonly Subject[]): Flow[] {
  const flows = new Map<string, Flow>();
  // A block's subject comes after those inside it.
  for (const subject of subjects.toReversed()) {
    const { base } = subject;
    // `…, nodes, BLOCK, nodes` for a `for-each`, and `…, nodes, BLOCK, branches, NAME, nodes` for a branch.
    const [outer] = [2, 4].flatMap((depth) => {
      const flow = flows.get(base.slice(0, -depth).join('\n'));
      return flow ? [{ flow, node: base.at(-depth) as string }] : [];
    });
    flows.set(base.join('\n'), flowOf(subject, outer));
  }
  return [...flows.values()].reverse();
}
