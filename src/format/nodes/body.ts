import * as v from 'valibot';
import { identifier, mapOf, requiredKey } from '../files/keys.ts';
import { type GraphNode, graphNode, type NodeFile, nodeFile } from './index.ts';

// Interfaces, because only they may take part in a type that refers to itself.
export interface NodeFiles {
  readonly [id: string]: NodeFile;
}

export interface GraphNodes {
  readonly [id: string]: GraphNode;
}

/** Nodes that run together: a pipeline's, a branch's or an item's. */
export interface Body {
  readonly start: string;
  readonly nodes: GraphNodes;
}

export const nodesKey: v.GenericSchema<NodeFiles> = requiredKey(
  mapOf(
    identifier,
    v.lazy(() => nodeFile),
  ),
  'The steps, by id. The first is entered first.',
);

const graphNodes: v.GenericSchema<GraphNodes> = v.record(
  v.string(),
  v.lazy(() => graphNode),
);

export const graphBodyKeys = { start: v.string(), nodes: graphNodes };

export const BLOCK_OUTCOMES = ['done', 'failed', 'rejected'];
