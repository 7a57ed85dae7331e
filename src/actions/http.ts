import type { CallResult } from '../format/actions.ts';
import type { Json } from '../format/json.ts';
import { describeBytes, LIMITS } from '../format/limits.ts';
import { parseJson } from '../format/parse-json.ts';
import { clip } from '../format/wording.ts';
import { type Action, type ActionCall, passing, permanent } from './action.ts';
import { buildRequest, type Outgoing, ownHeaders, parseHttpUrl } from './http-request.ts';
import { readBytes } from './read-bytes.ts';

/** The limit is on the output as JSON, and a response may be indented. */
const LARGEST_RESPONSE_BYTES = 4 * LIMITS.outputBytes;
const REDIRECTS = [301, 302, 303, 307, 308];
const PASSING_STATUSES = [408, 425, 429];

export const http: Action = async (call) => {
  const shownUrl = clip(String(call.masked.url).split(/[?#]/)[0] as string, 200);
  const built = buildRequest(call.input, call.idempotencyKey);
  if (!built.ok) {
    return permanent(
      'INVALID_CALL',
      `The call to ${shownUrl} was not made: ${built.error}.`,
      "Check the node's `with`.",
    );
  }
  const name = `${built.value.method} ${shownUrl}`;
  try {
    const response = await send(built.value, call);
    if (typeof response === 'string') {
      return permanent('BAD_REDIRECT', `${name} ${response}.`, 'Call the final URL directly.');
    }
    return await interpret(response, name, call.input.response === 'full');
  } catch (error) {
    // The runtime's message may quote the host, which may be part of a secret.
    const reason = call.input.url === call.masked.url ? `: ${(error as Error).message.replace(/\.$/, '')}` : '';
    return passing({
      code: 'NETWORK_ERROR',
      message: `${name} got no answer${reason}.`,
      hints: [
        'Check that the server is up. `holdpoint serve` refuses private addresses unless the settings have `policy.allow_private: true`.',
      ],
    });
  }
};

/** Follows redirects by hand, so that nothing meant for one origin goes to another. */
async function send(
  first: Outgoing,
  { signal, idempotencyKey, input, masked }: ActionCall,
): Promise<Response | string> {
  let request = first;
  for (let hops = 0; hops <= LIMITS.redirects; hops++) {
    const { url, method, headers, body } = request;
    const response = await fetch(url.href, { method, headers, body, signal, redirect: 'manual' });
    const location = REDIRECTS.includes(response.status) ? response.headers.get('location') : null;
    // `redirects` is no key of the format: a notification sets it, as its body may hold a signed link.
    if (location === null || input.redirects === false) return response;
    await response.body?.cancel();

    const next = parseHttpUrl(location, url);
    if (next === undefined) return 'was redirected to something that is not an http or https URL';
    const becomesGet = response.status === 303 ? method !== 'HEAD' : response.status < 303 && method === 'POST';
    request = { url: next, method: becomesGet ? 'GET' : method, headers, body: becomesGet ? undefined : body };
    if (next.origin === url.origin) continue;
    if (request.body !== undefined && JSON.stringify(input.body) !== JSON.stringify(masked.body)) {
      return 'was redirected to another origin, and its body holds a secret';
    }
    request = { ...request, headers: ownHeaders(idempotencyKey) };
    if (request.body !== undefined) request.headers.set('content-type', headers.get('content-type') ?? '');
  }
  return `was redirected more than ${LIMITS.redirects} times`;
}

async function interpret(response: Response, name: string, full: boolean): Promise<CallResult> {
  const { status, headers } = response;
  const type = headers.get('content-type') ?? '';
  const bytes = await readBytes(response, LARGEST_RESPONSE_BYTES);
  if (bytes === undefined) await response.body?.cancel();
  const text = bytes && decode(bytes, type);
  if (!response.ok) {
    const retryable = status >= 500 || PASSING_STATUSES.includes(status);
    const hints = [
      retryable
        ? 'Give the node a `retry`, or more attempts.'
        : "Check the node's `with`, or route its `failed` outcome.",
    ];
    const failure = {
      code: 'HTTP_ERROR',
      message: `${name} answered ${status}${text ? `: ${text}` : '.'}`,
      hints,
      status,
    };
    return retryable ? passing(failure, retryAfterMs(headers.get('retry-after'))) : { ok: false, retryable, failure };
  }
  if (text === undefined) {
    return permanent(
      'OUTPUT_TOO_LARGE',
      `The answer to ${name} is larger than the limit of ${describeBytes(LIMITS.outputBytes)}.`,
      'Ask the server for less.',
    );
  }

  let body: Json = text === '' ? null : text;
  const declared = /^[^;]*[/+]json\s*(;|$)/i.test(type);
  if (text !== '' && (declared || (/^(text\/plain|$)/i.test(type) && /^\s*[{[]/.test(text)))) {
    const parsed = parseJson(text);
    if (parsed.ok) body = parsed.value;
    // A syntax error quotes a piece of the text, which could be a piece of a secret.
    else if (declared) {
      return permanent(
        'INVALID_RESPONSE',
        `The answer to ${name} says it is JSON, but ${parsed.error.kind === 'depth' ? parsed.error.message : 'it is not'}.`,
        'Check what the server sends.',
      );
    }
  }
  if (!full) return { ok: true, output: body };
  return {
    ok: true,
    output: { status, headers: Object.fromEntries([...headers].filter(([key]) => key !== 'set-cookie')), body },
  };
}

function decode(bytes: Uint8Array, contentType: string): string {
  try {
    return new TextDecoder(/charset="?([\w-]+)/i.exec(contentType)?.[1] ?? 'utf-8').decode(bytes);
  } catch {
    return new TextDecoder().decode(bytes);
  }
}

function retryAfterMs(header: string | null): number | undefined {
  if (header === null) return undefined;
  const ms = /^\d+(\.\d+)?$/.test(header) ? Number(header) * 1000 : Date.parse(header) - Date.now();
  return ms > 0 ? Math.ceil(ms) : undefined;
}
