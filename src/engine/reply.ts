import { fingerprint } from '../format/hash.ts';
import type { JsonObject } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { notFound, type Problem, problem } from '../format/problems.ts';
import { readAnswers } from '../format/typed-answers.ts';
import { listNames } from '../format/wording.ts';
import { CELLS, type Request } from './cells.ts';
import { answerableBy, refusal } from './entitlement.ts';
import type { Reply } from './events.ts';
import { gather } from './gathering.ts';
import { countSignature } from './nodes/approval.ts';
import type { Ending } from './nodes/behaviour.ts';
import { about } from './requests.ts';
import type { Visit } from './state.ts';
import type { Step, Turn } from './turn.ts';

const REMEMBERED_REPLIES = 2 * LIMITS.quorum;

type Mark = Request['replies'][number];

interface Received {
  readonly problem?: Problem;
  /** Present when the reply settles the request. */
  readonly settle?: (step: Step) => Ending | undefined;
}

/** What a reply to an open request came to. Without `request`, nothing changed. */
export interface Taken extends Received {
  readonly request?: Request;
  /** What the journal records. */
  readonly values?: JsonObject;
}

/** The reply table of `spec/questions.md`. */
export function receive(turn: Turn, sent: Reply): Received {
  const request = turn.get(CELLS.request(sent.visit));
  if (request === undefined) return { problem: notFound('request') };
  const reason = refusal(request.audience, sent.caller);
  if (reason !== undefined) {
    return {
      problem: problem(
        'FORBIDDEN',
        reason,
        `Have ${listNames(answerableBy(request.audience) ?? []) || `someone else with \`${request.audience.needs}\``} answer it.`,
      ),
    };
  }
  if (sent.digest !== undefined && sent.digest !== request.approval?.digest) {
    return {
      problem: problem(
        'DIGEST_MISMATCH',
        'The digest is not that of this request.',
        'Read the request again, and decide on what it shows.',
      ),
    };
  }

  const event = { ...sent, values: readAnswers(request.fields, sent.values ?? {}) };
  const by = event.caller.name;
  const mark = {
    by,
    hash: fingerprint(event.cancel ? 'cancel' : event.values),
    key: event.idempotencyKey && fingerprint(event.idempotencyKey),
  };
  const earlier = request.replies.filter((each) => each.by === by);
  const keyed = mark.key === undefined ? undefined : earlier.find(({ key }) => key === mark.key);
  if (keyed !== undefined && keyed.hash !== mark.hash) {
    return {
      problem: problem(
        'IDEMPOTENCY_KEY_REUSED',
        'This Idempotency-Key was used with another reply.',
        'Use a new key for a new reply.',
      ),
    };
  }
  const same = (each: Mark | undefined): boolean => each?.by === by && each.hash === mark.hash;
  if (request.closed) {
    return earlier.some((each) => same(each) && !each.refused) ? {} : { problem: closedProblem(request.closed) };
  }
  // Going back to an earlier answer is a correction. So is a new key, once somebody else has answered.
  const repeat = [keyed, (mark.key === undefined ? earlier : request.replies).at(-1)].find(same);
  if (repeat !== undefined && !repeat.refused) return {};

  const step = turn.step(turn.visit(event.visit) as Visit);
  const taken = (request.approval ? countSignature : gather)(request, event, step);
  if (taken.request === undefined || repeat !== undefined) return { problem: taken.problem };
  const replies = [...request.replies, { ...mark, refused: taken.problem && (true as const) }].slice(
    -REMEMBERED_REPLIES,
  );
  turn.set(CELLS.request(event.visit), { ...taken.request, replies });
  if (taken.values) turn.log({ ...about(turn, request, 'request.replied'), by, values: taken.values });
  if (request.inputType === 'input') turn.head.selves = [...new Set([...(turn.head.selves ?? []), by])];
  return taken;
}

function closedProblem({ how, at, by }: NonNullable<Request['closed']>): Problem {
  return problem(
    'REQUEST_CLOSED',
    `The request was closed (${how}) at ${new Date(at).toISOString()}${by === null ? '' : ` by ${by}`}.`,
    'Read the run to see whether it has a new question.',
  );
}
