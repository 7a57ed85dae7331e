import { own } from '../../format/json.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { END, type Route } from '../../format/nodes/routing.ts';
import type { Subject } from '../rules/rule.ts';
import { equals, finished, has, type Literal, literalsOfSource, visited } from './literals.ts';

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
  outer?: { readonly flow: Flow; readonly node: string };
}

export function nodeOf({ subject }: Flow, id: string): GraphNode | undefined {
  return own(subject.graph.nodes, id);
}

/** The nearest flow, from this one outwards, that has the node. */
export function ownerOf(flow: Flow | undefined, id: string): Flow | undefined {
  return flow === undefined || flow.subject.nodeIds.has(id) ? flow : ownerOf(flow.outer?.flow, id);
}

/** What is known when an entry of a list of conditions is tried: those before it did not hold. */
export function failedBefore(entries: readonly { readonly when?: string }[], index: number): Literal[] {
  return entries.slice(0, index).flatMap(({ when }) => literalsOfSource(when, false));
}

/** What is known when an action's `with` is rendered. An operator can force past `requires`. */
export function cleared({ skipIf, requires, onFailure }: GraphNode<'action'>): Literal[] {
  return [...literalsOfSource(skipIf, false), ...(onFailure ? [] : literalsOfSource(requires, true))];
}

function exitsOf(from: string, node: GraphNode): Exit[] {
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
          before: asks ? literalsOfSource(node.skipIf, false) : cleared(node),
          after: asks ? [] : literalsOfSource(node.ensures, true),
        });
        const skipped = exit('skipped', {
          route: node.next.skipped ?? node.next.done,
          before: asks ? [] : literalsOfSource(node.skipIf, true),
        });
        return [done, exit('failed', { failure: true }), ...(asks || node.skipIf !== undefined ? [skipped] : [])];
      }
      case 'decision': {
        const { choices, prompt, allowCustom } = node;
        const none = failedBefore(choices, choices.length);
        const ruled = choices.flatMap(({ key, when, next }, index) => {
          const before = [...failedBefore(choices, index), ...literalsOfSource(when, true)];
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
        const before = node.goals.flatMap(({ check }) => literalsOfSource(check, true));
        const asks = node.goals.some(({ ask }) => ask !== undefined);
        return [
          exit('met', { output: true, before, after: says('met', true) }),
          exit('unmet', { output: true, failure: true, after: says('met', false) }),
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

function flowOf(subject: Subject): Flow {
  const exits = new Map(Object.entries(subject.graph.nodes).map(([id, node]) => [id, exitsOf(id, node)]));
  const incoming = new Map<string, Edge[]>([
    [END, []],
    ...[...subject.nodeIds].map((id): [string, Edge[]] => [id, []]),
  ]);
  for (const exit of [...exits.values()].flat()) {
    const route = exit.route ?? [];
    for (const [index, { when, to }] of route.entries()) {
      incoming.get(to)?.push({ exit, guard: [...failedBefore(route, index), ...literalsOfSource(when, true)] });
    }
  }
  return { subject, exits, incoming };
}

/** A flow for each map of nodes, each knowing the block around it. */
export function flowsOf(subjects: readonly Subject[]): Flow[] {
  const flows = new Map(subjects.map((subject) => [subject.base.join('\n'), flowOf(subject)]));
  for (const flow of flows.values()) {
    const { base } = flow.subject;
    // `…, nodes, BLOCK, nodes` for a `for-each`, and `…, nodes, BLOCK, branches, NAME, nodes` for a branch.
    for (const depth of [2, 4]) {
      const outer = base.length > depth ? flows.get(base.slice(0, -depth).join('\n')) : undefined;
      if (outer) flow.outer ??= { flow: outer, node: base.at(-depth) as string };
    }
  }
  return [...flows.values()];
}
