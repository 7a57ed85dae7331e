import type { Call, CallResult, Failure } from '../format/actions.ts';
import { hashText } from '../format/hash.ts';
import type { Retry } from '../format/nodes/action.ts';
import { where } from './frames.ts';
import { CELLS, type Visit } from './state.ts';
import type { Step } from './turn.ts';

// The attempts of one call, for an action and for an undo alike.

/** A call that takes the runtime down with it must not do so for ever. */
const MOST_INTERRUPTIONS = 25;
const LONGEST_RETRY_AFTER_MS = 86_400_000;

type Failed = Extract<CallResult, { ok: false }>;

const kindOf = ({ undo }: Visit): string => (undo === undefined ? 'action' : 'undo');

export function beginAttempt(step: Step): undefined {
  const { turn, visit } = step;
  visit.attempt = (visit.attempt ?? 0) + 1;
  turn.log({ type: `${kindOf(visit)}.started`, ...where(visit), attempt: visit.attempt });
  return dispatch(step);
}

/** The call is no longer in flight. */
export function land({ turn, visit }: Step): void {
  turn.emit({ type: 'release', visit: visit.id });
  visit.phase = 'backoff';
}

/** Whether the other side may have done the work although the call failed. */
export function isUncertain({ code, status }: Failure): boolean {
  return (
    ['TIMEOUT', 'NETWORK_ERROR', 'INVALID_RESPONSE', 'OUTPUT_TOO_LARGE', 'BAD_REDIRECT', 'ACTION_ERROR'].includes(
      code,
    ) ||
    // With a status, the first server had the request and redirected it.
    (code === 'HOST_NOT_ALLOWED' && status !== undefined) ||
    status === 502 ||
    status === 504
  );
}

/** Makes a lost call again, or gives the reason why not. */
export function repeatLost(step: Step, atMostOnce = false): Failure | undefined {
  const { turn, visit } = step;
  turn.log({ type: `${kindOf(visit)}.interrupted`, ...where(visit), attempt: visit.attempt });
  visit.uncertain = true;
  if (!atMostOnce && (visit.lease ?? 0) - (visit.attempt ?? 0) < MOST_INTERRUPTIONS) return dispatch(step);
  land(step);
  return outcomeUnknown(
    `The runtime stopped during this call${atMostOnce ? '' : ` more than ${MOST_INTERRUPTIONS} times`}.`,
  );
}

export function outcomeUnknown(reason: string): Failure {
  return {
    code: 'OUTCOME_UNKNOWN',
    message: `${reason} It may or may not have been carried out.`,
    hints: ['Look at the other system before you retry.'],
  };
}

/** Sets the timer for another attempt, if the failure and the policy allow one. */
export function scheduleRetry(step: Step, retry: Retry, { retryable, failure, retryAfterMs = 0 }: Failed): boolean {
  const { turn, visit } = step;
  if (!retryable || (visit.attempt ?? 1) >= retry.attempts) return false;
  const delayMs = Math.max(backoffMs(retry, step), Math.min(retryAfterMs, LONGEST_RETRY_AFTER_MS));
  const { hints: _, ...error } = failure;
  turn.wakeAt(visit, turn.world.now + delayMs);
  turn.log({ type: `${kindOf(visit)}.retrying`, ...where(visit), attempt: visit.attempt, delayMs, error });
  return true;
}

function dispatch({ turn, visit }: Step): undefined {
  visit.phase = 'call';
  visit.lease = (visit.lease ?? 0) + 1;
  turn.emit({ type: 'call', visit: visit.id, lease: visit.lease, call: turn.get(CELLS.call(visit.id)) as Call });
  return undefined;
}

/** Between half and all of the doubled wait. The jitter comes from a hash, as the engine has no randomness. */
function backoffMs(retry: Retry, { turn, visit }: Step): number {
  const doubled = Math.min(retry.backoffMs * 2 ** ((visit.attempt ?? 1) - 1), retry.maxBackoffMs);
  const jitter = Number.parseInt(hashText(`${turn.head.id} ${visit.id} ${visit.attempt}`).slice(0, 8), 16) / 2 ** 32;
  return Math.ceil((doubled * (1 + jitter)) / 2);
}
