import type { Graph } from '../format/graph.ts';
import type { Used } from '../format/needs.ts';
import type { Body, GraphNodes } from '../format/nodes/body.ts';
import type { GraphNode } from '../format/nodes/index.ts';

/** The bodies that are written inside a node, a branch's with its name. */
export function bodiesIn(node: GraphNode): readonly (Body & { readonly name?: string })[] {
  if (node.type === 'parallel') return node.branches;
  return node.type === 'for-each' ? [node] : [];
}

/** Every node of a body and of the blocks in it, named as `block/branch/node`. */
export function nodesIn(nodes: GraphNodes, prefix = ''): [string, GraphNode][] {
  return Object.entries(nodes).flatMap(([id, node]): [string, GraphNode][] => [
    [prefix + id, node],
    ...bodiesIn(node).flatMap((body) => nodesIn(body.nodes, `${prefix}${id}/${body.name ? `${body.name}/` : ''}`)),
  ]);
}

/** What one node uses: its action and its undo, or its judge. */
export function usedBy(node: GraphNode): Used[] {
  if (node.type === 'action') return node.undo ? [node, node.undo] : [node];
  return node.type === 'goal-check' && node.judge ? [{ uses: 'agent', agent: node.judge }] : [];
}

/** All that a pipeline and those that it calls use. */
export function usedIn(graph: Graph): Used[] {
  return [graph, ...Object.values(graph.pipelines ?? {})]
    .flatMap(({ nodes }) => nodesIn(nodes))
    .flatMap(([, node]) => usedBy(node));
}
