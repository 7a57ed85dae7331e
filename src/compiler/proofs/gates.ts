import { compileExpression } from '../../expression/expression.ts';
import type { Callee } from '../../format/graph.ts';
import type { GraphNodes } from '../../format/nodes/body.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { type Exit, type Flow, nodeOf, ownerOf } from './flow.ts';
import { pointOf } from './points.ts';
import { faultyPath, type Inquiry, SAFE } from './search.ts';

interface State {
  /** The approvals that could still serve. */
  readonly gates: readonly string[];
  /** The nodes whose outputs reach the action. */
  readonly reads: readonly string[];
  /** Why the last approval that could have served does not. */
  readonly reason?: string;
}

type Callees = ReadonlyMap<string, Callee | undefined>;

/** The nodes that a node's expressions read, under some of its keys or all. */
class Reading {
  readonly #byNode = new Map<string, { key: string; id: string }[]>();

  constructor(flows: readonly Flow[]) {
    for (const flow of flows) {
      for (const { path, source } of flow.subject.sites.expressions) {
        const ids = compileExpression(source)
          .references.filter(({ root }) => root === 'nodes' || root === 'history')
          .flatMap(({ field }) => field?.name ?? [...flow.subject.visible.keys()]);
        // A block reads all that is read inside it.
        for (let inner: Flow | undefined = flow; inner && ids.length > 0; inner = inner.outer?.flow) {
          const depth = inner.subject.base.length;
          const node = path.slice(0, depth + 1).join('\n');
          this.#byNode.set(node, [
            ...(this.#byNode.get(node) ?? []),
            ...ids.map((id) => ({ key: path[depth + 1] as string, id })),
          ]);
        }
      }
    }
  }

  of(flow: Flow | undefined, node: string, keys?: readonly string[]): string[] {
    const found = this.#byNode.get([...(flow?.subject.base ?? []), node].join('\n')) ?? [];
    return [...new Set(found.filter(({ key }) => keys?.includes(key) ?? key !== 'next').map(({ id }) => id))];
  }
}

function asksInside(node: GraphNode | undefined, callees: Callees): boolean {
  const bodies: (GraphNodes | undefined)[] =
    node?.type === 'parallel'
      ? node.branches.map(({ nodes }) => nodes)
      : node?.type === 'for-each'
        ? [node.nodes]
        : node?.type === 'call'
          ? [callees.get(node.pipeline)?.nodes]
          : [];
  const asks = (inner: GraphNode): boolean =>
    inner.type === 'follow-up' ||
    (inner.type === 'decision' && inner.prompt !== undefined) ||
    asksInside(inner, callees);
  return bodies.some((nodes) => Object.values(nodes ?? {}).some(asks));
}

/** Proves that each `approved_by` holds on every path. */
export function proveGates(flows: readonly Flow[], callees: Callees): void {
  let reading: Reading | undefined;
  for (const flow of flows) {
    for (const [id, node] of Object.entries(flow.subject.graph.nodes)) {
      if (node.type !== 'action' || node.approvedBy === undefined) continue;
      reading ??= new Reading(flows);
      proveGate(flow, id, node, reading, callees);
    }
  }
}

function proveGate(flow: Flow, id: string, node: GraphNode<'action'>, reading: Reading, callees: Callees): void {
  const { source, base } = flow.subject;
  const gates = node.approvedBy ?? [];
  const shown = (gate: string): string[] =>
    reading.of(ownerOf(flow, gate), gate, ['show', 'prompt']).filter((each) => each !== gate);
  // An item is read from whatever its list is.
  const items: string[] = [];
  for (let { outer } = flow; outer; outer = outer.flow.outer) {
    items.push(...reading.of(outer.flow, outer.node, ['items']));
  }
  const reads = [...reading.of(flow, id, ['with']), ...items];

  const spoil = (state: State, spoiled: readonly string[], why: string): State => {
    const left = state.gates.filter((gate) => !spoiled.includes(gate));
    if (left.length === state.gates.length) return state;
    return left.length > 0 ? { ...state, gates: left } : { gates: [], reads: [], reason: why };
  };
  const cross = (before: State, exit: Exit, at: Flow): State | typeof SAFE => {
    const { from, outcome } = exit;
    if (before.gates.length === 0 || !exit.entered || ownerOf(flow, from) !== at) return before;
    if (before.gates.includes(from) && outcome === 'approved') return SAFE;
    let state = spoil(before, [from], `\`${from}\` was last left by \`${outcome}\``);
    state = spoil(
      state,
      state.gates.filter((gate) => shown(gate).includes(from)),
      `\`${from}\` ran again after the approval had shown it`,
    );
    if (!state.reads.includes(from)) return state;
    if (exit.answered || asksInside(nodeOf(at, from), callees)) {
      return spoil(state, gates, `it reads \`${from}\`, which was answered after any approval`);
    }
    return { ...state, reads: [...new Set([...state.reads, ...reading.of(at, from)])].sort() };
  };
  const inquiry: Inquiry<State> = {
    initial: { gates, reads },
    settled: () => false,
    cross,
    key: (state) => `${state.gates} ${state.reads} ${state.reason}`,
  };

  const point = pointOf(flow, { path: [...base, id, 'with'], source: '', start: 0, closed: true, scope: 'node' });
  const found = point && faultyPath(point, inquiry);
  if (found) {
    const passed = found.labels.some((label) => gates.some((gate) => label.startsWith(`${gate} (`)));
    const reason = (passed && found.state.reason) || `the path does not pass \`${gates.join('` or `')}\``;
    source.report(source.value([...base, id, 'approved_by']), {
      code: 'gate-bypassed',
      message: `\`${id}\` can run unapproved: ${reason}`,
      hint: 'route every path through the `approved` outcome, after all that the action reads is settled',
      path: found.labels,
    });
  }
}
