import { buildRequest } from '../engine/calls/http-request.ts';
import { type CallResult, isPassingStatus } from '../format/actions.ts';
import type { Json } from '../format/json.ts';
import { describeBytes, LIMITS } from '../format/limits.ts';
import { parseJson } from '../format/parse-json.ts';
import { retryAfterMs } from '../format/retry-after.ts';
import { clip } from '../format/text/wording.ts';
import { type Action, passing, permanent } from './action.ts';
import { readBytes } from './read-bytes.ts';
import { send } from './send.ts';

/** The limit is on the output as JSON, and a response may be indented. */
const LARGEST_RESPONSE_BYTES = 4 * LIMITS.outputBytes;

const UTF8 = new TextDecoder();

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
    const secretBody =
      call.input !== call.masked && JSON.stringify(call.input.body) !== JSON.stringify(call.masked.body);
    let taken = false;
    const onTaken = (): void => {
      taken = true;
    };
    const { guard, signal, follow } = call;
    const sent = await send(built.value, { guard, signal, follow, secretBody, onTaken });
    if (!sent.ok) {
      return { ok: false, retryable: false, failure: { ...sent.error, message: `${name} ${sent.error.message}.` } };
    }
    const result = await interpret(sent.value, name, call.input.response === 'full');
    if (result.ok || !taken || result.failure.code !== 'HTTP_ERROR') return result;
    // The status is that of the page it was sent on to, so it does not say that the work was refused.
    const message = `${name} was redirected to a page that answered ${result.failure.status}.`;
    const hints = ['The first server may have done the work. Look there before you retry.'];
    return { ...result, failure: { ...result.failure, code: 'BAD_REDIRECT', message, hints } };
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

async function interpret(response: Response, name: string, full: boolean): Promise<CallResult> {
  const { status, headers } = response;
  const type = headers.get('content-type') ?? '';
  const bytes = await readBytes(response, LARGEST_RESPONSE_BYTES);
  if (bytes === undefined) await response.body?.cancel();
  const text = bytes && decode(bytes, type);
  if (status < 200 || status > 299) {
    const retryable = isPassingStatus(status);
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
  const charset = /charset="?(?!utf-8)([\w-]+)/i.exec(contentType)?.[1];
  try {
    return (charset === undefined ? UTF8 : new TextDecoder(charset)).decode(bytes);
  } catch {
    return UTF8.decode(bytes);
  }
}
