import type { GraphNode, NodeFile, NodeType } from '../../format/nodes/index.ts';
import type { Lowering } from '../lowering/lowering.ts';

/** Gives a node's graph form, but for the keys that every node has. */
export type Lower<T extends NodeType> = (node: NodeFile<T>, lowering: Lowering) => GraphNode<T>;

/** The keys that only matter to a node that asks. */
export const ASKING_KEYS = ['show', 'timeout', 'assignees', 'remind', 'escalate'];
