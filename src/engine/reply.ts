import { fingerprint } from '../format/hash.ts';
import { canonical, type JsonObject } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { invalidInput, notFound, type Problem, problem } from '../format/problems.ts';
import { refusal } from './entitlement.ts';
import type { Reply } from './events.ts';
import { proceed } from './flow.ts';
import { missingFields, refuseIfTooLarge, sortValues, withDefaults } from './form.ts';
import { supplyInputs } from './inputs.ts';
import { countSignature } from './nodes/approval.ts';
import type { Ending } from './nodes/behaviour.ts';
import { behaviourAt } from './nodes/index.ts';
import { about, requestOf } from './requests.ts';
import { CELLS, type Request, type Visit } from './state.ts';
import type { Step, Turn } from './turn.ts';

const REMEMBERED_REPLIES = 2 * LIMITS.quorum;

type Mark = Request['replies'][number];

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
  const same = (each: Mark | undefined): boolean => each?.by === by && each.hash === mark.hash;
  if (request.closed) {
    return earlier.some((each) => same(each) && !each.refused) ? undefined : closedProblem(request.closed);
  }
  // Going back to an earlier answer is a correction. So is a new key, once somebody else has answered.
  const repeat = [keyed, (mark.key === undefined ? earlier : request.replies).at(-1)].find(same);
  if (repeat !== undefined && !repeat.refused) return undefined;

  const taken = take(request, event, turn.step(turn.visit(event.visit) as Visit));
  if (taken.request === undefined || repeat !== undefined) return taken.problem;
  const replies = [...request.replies, { ...mark, refused: taken.problem && (true as const) }].slice(
    -REMEMBERED_REPLIES,
  );
  turn.set(CELLS.request(event.visit), { ...taken.request, replies });
  if (taken.values) turn.log({ ...about(turn, request, 'request.replied'), by, values: taken.values });
  if (request.inputType === 'input') turn.head.selves = [...new Set([...(turn.head.selves ?? []), by])];
  if (taken.settle) proceed(turn, turn.visit(event.visit) as Visit, taken.settle);
  return taken.problem;
}

function take(request: Request, event: Reply, step: Step): Taken {
  const by = event.caller.name;
  if (request.approval) return countSignature(request, event, step);
  if (event.cancel) return { request, settle: () => ({ outcome: 'cancelled', by }) };

  const { valid: fitting, errors } = sortValues(request.fields, event.values ?? {}, step.budget);
  // A choice is made by whoever sends it, so it is not left for the next reply to complete.
  const valid = request.inputType === 'decision' && errors.length > 0 ? {} : fitting;
  const collected = { ...request.collected, ...valid };
  const given = request.inputType === 'input' ? step.turn.get(CELLS.input) : {};
  const tooLarge = refuseIfTooLarge({ ...given, ...withDefaults(request.fields, collected) }, 'The answers together');
  if (tooLarge) return { problem: tooLarge };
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
