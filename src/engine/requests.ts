import { render, withinLimit } from '../expression/template.ts';
import { formatDuration } from '../format/duration.ts';
import { formatRequestId } from '../format/ids.ts';
import type { Json } from '../format/json.ts';
import type { Asking } from '../format/nodes/asking.ts';
import { clip } from '../format/wording.ts';
import { inboxKeys } from './entitlement.ts';
import type { Ending } from './nodes/behaviour.ts';
import { type Audience, CELLS, type Request } from './state.ts';
import type { Step, Turn } from './turn.ts';

const JOURNALED_MESSAGE_CHARS = 1_000;

export type Question = Pick<Request, 'inputType' | 'message' | 'fields' | 'recommended' | 'approval' | 'show'> & {
  readonly audience?: Partial<Audience>;
};

export function renderShow(asking: Asking, step: Step): Json | undefined {
  return asking.show === undefined ? undefined : withinLimit(render(asking.show, step), '`show`');
}

/** Opens the visit's request. The visit then waits for a reply or its deadline. */
export function ask(question: Question, asking: Asking, step: Step): undefined {
  const { turn, visit } = step;
  const { now } = turn.world;
  const people = asking.people?.map((name) => (name.includes('@') ? name.toLowerCase() : name));
  withinLimit([question.message, question.fields], 'The question');
  const request: Request = {
    ...question,
    visit: visit.id,
    node: visit.node,
    feedback: visit.feedback,
    show: question.show ?? renderShow(asking, step),
    audience: { needs: 'reply', people, ...question.audience },
    openedAt: now,
    expiresAt: asking.timeoutMs === undefined ? undefined : now + asking.timeoutMs,
    collected: {},
    replies: [],
  };
  visit.phase = 'request';
  visit.feedback = undefined;
  turn.set(CELLS.request(visit.id), request);
  turn.wakeAt(visit, request.expiresAt);
  file(turn, request, true);
  turn.log({
    ...about(turn, request, 'request.opened'),
    inputType: request.inputType,
    message: clip(request.message, JOURNALED_MESSAGE_CHARS),
    digest: request.approval?.digest,
  });
  return undefined;
}

export function requestOf({ turn, visit }: Pick<Step, 'turn' | 'visit'>): Request {
  return turn.get(CELLS.request(visit.id)) as Request;
}

export function closeRequest(turn: Turn, request: Request, how: string, by: string | undefined): void {
  turn.set(CELLS.request(request.visit), { ...request, closed: { how, at: turn.world.now, by: by ?? null } });
  file(turn, request, false);
  turn.log({ ...about(turn, request, 'request.closed'), how, by });
}

export function timeOut(step: Step): Ending {
  const { message, openedAt, expiresAt = openedAt } = requestOf(step);
  const failure = {
    code: 'TIMEOUT',
    message: `The question ${JSON.stringify(clip(message, 200))} was not settled within ${formatDuration(expiresAt - openedAt)}.`,
    hints: ['Raise the `timeout` of the node, or route its `timeout` outcome.'],
  };
  return { outcome: 'timeout', failure };
}

/** The keys that every journal entry about a request has. */
export function about(turn: Turn, request: Request, type: string): { type: string; node?: string; requestId: string } {
  return { type, node: request.node ?? undefined, requestId: formatRequestId(turn.head.id, request.visit) };
}

function file(turn: Turn, { visit, openedAt, audience }: Request, open: boolean): void {
  turn.emit({ type: 'inbox', visit, open, openedAt, keys: inboxKeys(audience) });
}
