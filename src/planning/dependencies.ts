import { type Callees, within } from '../compiler/proofs/inside.ts';
import { exitsOf, GOOD_OUTCOME } from '../compiler/views/exits.ts';
import { methodOf } from '../engine/http-request.ts';
import { compileExpression } from '../expression/expression.ts';
import { isTemplate, scanTemplate } from '../expression/template.ts';
import { isList, isObject, type Json, type JsonObject } from '../format/json.ts';
import { builtInOf, needsSandbox } from '../format/needs.ts';
import type { Invocation } from '../format/nodes/action.ts';
import type { Body } from '../format/nodes/body.ts';
import type { GraphNode } from '../format/nodes/index.ts';

// Which steps need which, as far as the graph shows it.

const BARE_EXPRESSIONS = ['when', 'check', 'items', 'skipIf', 'requires', 'ensures', 'exclude'];
const OF_NODES = ['nodes', 'history', 'errors', 'visits'];
const SAFE_METHODS = ['GET', 'HEAD', 'OPTIONS'];

/** Whether an action can change anything outside its run. What a command or TypeScript does cannot be read, so they can. */
export function changesThings(action: Pick<Invocation, 'uses' | 'binding' | 'agent'> & { with?: JsonObject }): boolean {
  const { agent, binding } = action;
  if (agent) return agent.inSandbox === true || agent.tools.some(changesThings);
  if (builtInOf(action) !== 'http') return builtInOf(action) !== 'set';
  const request = binding?.builtIn?.with ?? action.with;
  return request === undefined || !SAFE_METHODS.includes(methodOf(request));
}

function expressionsIn(value: Json | undefined, key = ''): string[] {
  if (isList(value)) return value.flatMap((item) => expressionsIn(item, key));
  // An action of the team's own sees no node.
  if (isObject(value))
    return Object.entries(value).flatMap(([name, item]) => (name === 'binding' ? [] : expressionsIn(item, name)));
  if (typeof value !== 'string' || key === 'description') return [];
  if (!isTemplate(value)) return BARE_EXPRESSIONS.includes(key) ? [value] : [];
  return scanTemplate(value).flatMap((part) => (typeof part === 'string' ? [] : part.source));
}

/** Whether an expression reads what became of a node. One that computes the node's id may read any. */
export function readsNode(source: string, id: string): boolean {
  return compileExpression(source).references.some(
    ({ root, field }) => OF_NODES.includes(root) && (field?.name ?? id) === id,
  );
}

interface Traits {
  /** `set` takes no time. A question, a check or a wait is there to hold up what follows. */
  readonly role: 'instant' | 'work' | 'approval' | 'barrier';
  readonly expressions: readonly string[];
  readonly inSandbox: boolean;
  readonly changes: boolean;
  /** It changes nothing and has a condition, so it is there to be passed. */
  readonly guards: boolean;
  readonly polls: boolean;
}

function traitsOf(node: GraphNode, callees: Callees): Traits {
  const all = within(node, callees);
  const actions = all.filter((each) => each.type === 'action');
  const checks = actions.filter((each) => !changesThings(each) && (each.requires ?? each.ensures) !== undefined);
  const waits = all.some(
    (each) =>
      ['follow-up', 'goal-check', 'approval', 'wait'].includes(each.type) ||
      (each.type === 'decision' && each.prompt !== undefined),
  );
  const works = actions.some((each) => builtInOf(each) !== 'set');
  const isBarrier = waits || node.type === 'decision' || node.type === 'end';
  return {
    role: node.type === 'approval' ? 'approval' : isBarrier ? 'barrier' : works ? 'work' : 'instant',
    // Its own routes are taken once it has run, and would move behind a block.
    expressions: expressionsIn({ ...node, next: null } as unknown as Json),
    inSandbox: actions.some(needsSandbox),
    changes: actions.some(changesThings),
    guards: checks.length > 0,
    polls: checks.some(({ ensures, retry }) => ensures !== undefined && retry.attempts > 1),
  };
}

/** For each node that only ever follows one other, and always does when that one goes well: that other. */
function solePredecessors({ start, nodes }: Body): Map<string, string> {
  const entries = new Map<string, Set<string>>();
  for (const [id, node] of Object.entries(nodes)) {
    for (const { to } of exitsOf(node)) entries.set(to, (entries.get(to) ?? new Set()).add(id));
  }
  const predecessors = new Map<string, string>();
  for (const [id, node] of Object.entries(nodes)) {
    const onward = exitsOf(node).filter(({ outcome }) => outcome === GOOD_OUTCOME[node.type] || outcome === 'skipped');
    const [to, ...others] = new Set(onward.map((exit) => exit.to));
    if (to !== undefined && others.length === 0 && to !== start && entries.get(to)?.size === 1)
      predecessors.set(to, id);
  }
  return predecessors;
}

/** Each step of a body that waits for the step before it and needs nothing of it, with that step. */
export function needlessWaits(body: Body, callees: Callees): Map<string, string> {
  const traits = new Map(Object.entries(body.nodes).map(([id, node]) => [id, traitsOf(node, callees)]));
  const predecessors = solePredecessors(body);
  const waits = new Map<string, string>();
  for (const [id, step] of traits) {
    if (step.role !== 'work' && step.role !== 'approval') continue;
    const expressions = [...step.expressions];
    for (let before = predecessors.get(id); before !== undefined; before = predecessors.get(before)) {
      const earlier = traits.get(before) as Traits;
      const name = before;
      const isNeeded =
        expressions.some((source) => readsNode(source, name)) ||
        (earlier.inSandbox && step.inSandbox) ||
        (earlier.guards && step.changes) ||
        earlier.polls;
      if (earlier.role === 'instant') {
        if (isNeeded) expressions.push(...earlier.expressions);
        continue;
      }
      if (earlier.role === step.role && !isNeeded) waits.set(id, before);
      break;
    }
  }
  return waits;
}
