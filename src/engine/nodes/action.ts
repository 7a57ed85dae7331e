import { attempt, Fault } from '../../expression/fault.ts';
import { render, withinLimit } from '../../expression/template.ts';
import { BUILT_INS, type Call, type CallResult, type Failure } from '../../format/actions.ts';
import { hashText } from '../../format/hash.ts';
import { isObject, type Json, own } from '../../format/json.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { describeErrors } from '../../format/problems.ts';
import { renderCall } from '../call.ts';
import { issueCallback } from '../callbacks.ts';
import { errorsOf, missingFields, renderField, withDefaults } from '../form.ts';
import { CELLS } from '../state.ts';
import type { Step } from '../turn.ts';
import { type Behaviour, type Ending, failureOf } from './behaviour.ts';

type Action = GraphNode<'action'>;

/** A call that takes the runtime down with it must not do so for ever. */
const MOST_INTERRUPTIONS = 25;
const LONGEST_RETRY_AFTER_MS = 86_400_000;

export const action: Behaviour<'action'> = {
  good: 'done',
  enter: (node, step) =>
    failOnFault(() => {
      if (!own(BUILT_INS, node.uses)?.calls) return finish(node, step, render(node.with, step));
      const { turn, visit } = step;
      const idempotencyKey = `${turn.head.id}-${visit.id}`;
      turn.set(CELLS.call(visit.id), {
        ...renderCall(node.uses, node.with, { ...step, callback: (target) => issueCallback(step, target) }),
        timeoutMs: node.timeoutMs,
        idempotencyKey,
      });
      return onRetry(step);
    }),
};

export function onRetry(step: Step): undefined {
  const { turn, visit } = step;
  visit.attempt = (visit.attempt ?? 0) + 1;
  turn.log({ type: 'action.started', node: visit.node, attempt: visit.attempt });
  return dispatch(step);
}

export function onLost(step: Step): Ending | undefined {
  const { turn, visit } = step;
  turn.log({ type: 'action.interrupted', node: visit.node, attempt: visit.attempt });
  if ((visit.lease ?? 0) - (visit.attempt ?? 0) < MOST_INTERRUPTIONS) return dispatch(step);
  return failed({
    code: 'OUTCOME_UNKNOWN',
    message: `The runtime stopped during this call more than ${MOST_INTERRUPTIONS} times.`,
    hints: ["Look in the server's log for why it keeps stopping."],
  });
}

export function onResult(step: Step, result: CallResult): Ending | undefined {
  const { turn, visit } = step;
  const node = turn.world.graph.nodes[visit.node as string] as Action;
  if (result.ok) return failOnFault(() => finish(node, step, result.output));
  if (!result.retryable || (visit.attempt ?? 1) >= node.retry.attempts) return failed(result.failure);

  const delayMs = Math.max(backoffMs(node, step), Math.min(result.retryAfterMs ?? 0, LONGEST_RETRY_AFTER_MS));
  const { hints: _, ...error } = result.failure;
  visit.phase = 'backoff';
  turn.emit({ type: 'release', visit: visit.id });
  turn.wakeAt(visit, turn.world.now + delayMs);
  turn.log({ type: 'action.retrying', node: visit.node, attempt: visit.attempt, delayMs, error });
  return undefined;
}

function dispatch({ turn, visit }: Step): undefined {
  visit.phase = 'call';
  visit.lease = (visit.lease ?? 0) + 1;
  turn.emit({ type: 'call', visit: visit.id, lease: visit.lease, call: turn.get(CELLS.call(visit.id)) as Call });
  return undefined;
}

/** Between half and all of the doubled wait. The jitter comes from a hash, as the engine has no randomness. */
function backoffMs({ retry }: Action, { turn, visit }: Step): number {
  const doubled = Math.min(retry.backoffMs * 2 ** ((visit.attempt ?? 1) - 1), retry.maxBackoffMs);
  const jitter = Number.parseInt(hashText(`${turn.head.id} ${visit.id} ${visit.attempt}`).slice(0, 8), 16) / 2 ** 32;
  return Math.ceil((doubled * (1 + jitter)) / 2);
}

function finish(node: Action, step: Step, output: Json): Ending {
  withinLimit(output, 'The output');
  if (node.output === undefined) return { outcome: 'done', output };
  const invalid = (reason: string): Ending =>
    failed({
      code: 'INVALID_OUTPUT',
      message: `The result does not fit \`output\`: ${reason}.`,
      hints: ["Compare the node's `output` with what the action returns."],
    });
  if (!isObject(output)) return invalid('it is not an object');
  const fields = node.output.map((field) => renderField(field, step));
  const errors = [
    ...missingFields(fields, output).map((field) => ({ field, message: 'is missing' })),
    ...fields.flatMap((field) =>
      Object.hasOwn(output, field.name) ? errorsOf(field, output[field.name] as Json, step.budget) : [],
    ),
  ];
  return errors.length > 0
    ? invalid(describeErrors(errors))
    : { outcome: 'done', output: withDefaults(fields, output) };
}

function failed(failure: Failure): Ending {
  return { outcome: 'failed', failure };
}

/** An action has an outcome for failure, so a fault in it can be routed. */
function failOnFault(work: () => Ending | undefined): Ending | undefined {
  const result = attempt(work);
  return result instanceof Fault ? failed(failureOf(result)) : result;
}
