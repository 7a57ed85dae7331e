import * as v from 'valibot';
import * as action from './action.ts';
import * as approval from './approval.ts';
import * as call from './call.ts';
import * as decision from './decision.ts';
import * as end from './end.ts';
import * as followUp from './follow-up.ts';
import * as forEach from './for-each.ts';
import * as goalCheck from './goal-check.ts';
import * as parallel from './parallel.ts';
import * as wait from './wait.ts';

const TYPES = [action, decision, followUp, goalCheck, approval, parallel, forEach, call, wait, end];

export const nodeFile = v.variant(
  'type',
  TYPES.map((type) => type.file),
);
export const graphNode = v.variant(
  'type',
  TYPES.map((type) => type.graph),
);

export type NodeType = v.InferOutput<typeof nodeFile>['type'];
/** A node as it is written. */
export type NodeFile<T extends NodeType = NodeType> = Extract<v.InferOutput<typeof nodeFile>, { type: T }>;
/** A node as it is compiled. */
export type GraphNode<T extends NodeType = NodeType> = Extract<v.InferOutput<typeof graphNode>, { type: T }>;

/** Whether a node runs other nodes inside it. */
export function isBlock(node: GraphNode | undefined): boolean {
  return node?.type === 'parallel' || node?.type === 'for-each' || node?.type === 'call';
}
