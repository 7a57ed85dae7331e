import { fingerprint } from '../format/hash.ts';
import { canonical, exceedsBytes, type JsonObject } from '../format/json.ts';
import { describeBytes, LIMITS } from '../format/limits.ts';
import { invalidInput, notFound, type Problem, problem } from '../format/problems.ts';
import { refusal } from './entitlement.ts';
import type { Reply } from './events.ts';
import { proceed } from './flow.ts';
import { missingFields, sortValues, withDefaults } from './form.ts';
import { supplyInputs } from './inputs.ts';
import { countSignature } from './nodes/approval.ts';
import type { Ending } from './nodes/behaviour.ts';
import { behaviourAt } from './nodes/index.ts';
import { about, requestOf } from './requests.ts';
import { CELLS, type Request, type Visit } from './state.ts';
import type { Step, Turn } from './turn.ts';

const REMEMBERED_REPLIES = 2 * LIMITS.quorum;

/** What a reply to an open request came to. Without `request`, nothing changed. */
export interface Taken {
  readonly request?: Request;
  /** What the journal records. */
  readonly values?: JsonObject;
  readonly problem?: Problem;
  /** Present when the reply settles the request. */
  readonly settle?: (step: Step) => Ending;
}

/** The reply table of `spec/runs.md`. */
export function reply(turn: Turn, event: Reply): Problem | undefined {
  const request = turn.get(CELLS.request(event.visit));
  if (request === undefined) return notFound('request');
  const reason = refusal(request.audience, event.caller);
  if (reason !== undefined) return problem('FORBIDDEN', reason, 'Have someone who is entitled answer it.');
  if (event.digest !== undefined && event.digest !== request.approval?.digest) {
    return problem(
      'DIGEST_MISMATCH',
      'The digest is not that of this request.',
      'Read the request again, and decide on what it shows.',
    );
  }

  const by = event.caller.name;
  const mark = {
    by,
    hash: fingerprint(event.cancel ? 'cancel' : (event.values ?? {})),
    key: event.idempotencyKey && fingerprint(event.idempotencyKey),
  };
  const earlier = request.replies.filter((each) => each.by === by);
  const keyed = mark.key === undefined ? undefined : earlier.find(({ key }) => key === mark.key);
  if (keyed !== undefined && keyed.hash !== mark.hash) {
    return problem(
      'IDEMPOTENCY_KEY_REUSED',
      'This Idempotency-Key was used with another reply.',
      'Use a new key for a new reply.',
    );
  }
  // While the request is open, going back to an earlier answer is a correction, unless its key says otherwise.
  const repeats = request.closed ? earlier : [keyed, earlier.at(-1)];
  if (repeats.some((each) => each?.hash === mark.hash)) return undefined;
  if (request.closed) return closedProblem(request.closed);

  const taken = take(request, event, turn);
  if (taken.request === undefined) return taken.problem;
  const replies = taken.problem ? request.replies : [...request.replies, mark].slice(-REMEMBERED_REPLIES);
  turn.set(CELLS.request(event.visit), { ...taken.request, replies });
  if (taken.values) turn.log({ ...about(turn, request, 'request.replied'), by, values: taken.values });
  if (request.inputType === 'input') turn.head.selves = [...new Set([...(turn.head.selves ?? []), by])];
  if (taken.settle) proceed(turn, turn.visit(event.visit) as Visit, taken.settle);
  return taken.problem;
}

function take(request: Request, event: Reply, turn: Turn): Taken {
  const by = event.caller.name;
  if (request.approval) return countSignature(request, event, turn.world.now);
  if (event.cancel) return { request, settle: () => ({ outcome: 'cancelled', by }) };

  const { valid, errors } = sortValues(request.fields, event.values ?? {});
  const collected = { ...request.collected, ...valid };
  if (exceedsBytes(JSON.stringify(collected), LIMITS.outputBytes)) {
    return {
      problem: problem(
        'TOO_LARGE',
        `The answers together are larger than the limit of ${describeBytes(LIMITS.outputBytes)}.`,
        'Send a link to large data instead.',
      ),
    };
  }
  const changed = canonical(collected) !== canonical(request.collected);
  const kept = changed ? { request: { ...request, collected }, values: valid } : {};
  if (errors.length > 0) {
    return { ...kept, problem: invalidInput(errors, 'Valid fields were kept. Send the others again, corrected.') };
  }
  if (missingFields(request.fields, collected).length > 0) return kept;
  return {
    request: { ...request, collected },
    values: valid,
    settle: (step) => answer(step, withDefaults(request.fields, collected), by),
  };
}

function answer(step: Step, values: JsonObject, by: string): Ending {
  if (requestOf(step).inputType === 'input') return supplyInputs(step, values, by);
  const { node, behaviour } = behaviourAt(step);
  if (behaviour.answer === undefined) throw new Error(`a ${node.type} node has no answers to take`);
  return { ...behaviour.answer(node, step, values, by), by };
}

function closedProblem({ how, at, by }: NonNullable<Request['closed']>): Problem {
  return problem(
    'REQUEST_CLOSED',
    `The request was closed (${how}) at ${new Date(at).toISOString()}${by === null ? '' : ` by ${by}`}.`,
    'Read the run to see whether it has a new question.',
  );
}
