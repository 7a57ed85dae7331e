import type { GraphNode, NodeType } from '../../format/nodes/index.ts';
import type { Step } from '../turn.ts';
import { action } from './action.ts';
import { approval } from './approval.ts';
import type { Behaviour } from './behaviour.ts';
import { decision } from './decision.ts';
import { end } from './end.ts';
import { followUp } from './follow-up.ts';
import { goalCheck } from './goal-check.ts';

const BEHAVIOURS: { readonly [T in NodeType]: Behaviour<T> } = {
  action,
  decision,
  'follow-up': followUp,
  'goal-check': goalCheck,
  approval,
  end,
};

export function behaviourAt({ turn, visit }: Step): { id: string; node: GraphNode; behaviour: Behaviour<NodeType> } {
  const id = visit.node as string;
  const node = turn.world.graph.nodes[id] as GraphNode;
  return { id, node, behaviour: BEHAVIOURS[node.type] as Behaviour<NodeType> };
}
