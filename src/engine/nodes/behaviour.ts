import type { Fault } from '../../expression/fault.ts';
import type { Failure } from '../../format/actions.ts';
import type { Json, JsonObject } from '../../format/json.ts';
import type { GraphNode, NodeType } from '../../format/nodes/index.ts';
import type { Route } from '../../format/nodes/routing.ts';
import type { Step } from '../turn.ts';

/** How a visit ended. */
export interface Ending {
  readonly outcome: string;
  readonly output?: Json;
  readonly by?: string;
  /** Becomes `errors.<id>`, and the run's error if the outcome is not routed. */
  readonly failure?: Failure;
  /** For the next question on the way. Empty text withdraws earlier feedback. */
  readonly feedback?: string;
  /** In place of the node's `next`. */
  readonly route?: Route;
  /** The node did not run, so its earlier output stands. */
  readonly unentered?: boolean;
}

export interface Behaviour<T extends NodeType> {
  /** The outcome that completes the run if it is not routed. */
  readonly good?: string;
  /** Gives an ending, or nothing if the visit now waits. */
  enter(node: GraphNode<T>, step: Step): Ending | undefined;
  /** Takes the values of a request once all that are required are there. */
  answer?(node: GraphNode<T>, step: Step, values: JsonObject, by: string): Ending;
}

export function failureOf({ code, message, hints }: Fault): Failure {
  return { code, message, hints };
}
