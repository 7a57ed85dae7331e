import type { Call, CallResult, SecretPart } from '../format/actions.ts';
import { formatDuration } from '../format/duration.ts';
import { type JsonObject, mapStrings, own } from '../format/json.ts';
import { clip, listNames } from '../format/wording.ts';
import { type Action, passing, permanent } from './action.ts';
import { http } from './http.ts';
import { redactor } from './redact.ts';

const ACTIONS: { readonly [name: string]: Action } = { http };
const FAILURE_CHARS = 700;
const DISTINCTIVE_CHARS = 8;

/** Never rejects, and nothing that it gives holds a secret. */
export type Perform = (call: Call, cancelled: AbortSignal) => Promise<CallResult>;

export function performer(secrets: ReadonlyMap<string, string>): Perform {
  // A server may echo what an earlier call sent it. But a short secret is also an ordinary word,
  // so it is looked for only in the results of the calls that carry it.
  const distinctive = [...secrets.values()].filter((secret) => secret.length >= DISTINCTIVE_CHARS);
  const redactDistinctive = redactor(distinctive);
  return async (call, cancelled) => {
    const short = secretsOf(call)
      .map((name) => secrets.get(name) ?? '')
      .filter((secret) => secret.length < DISTINCTIVE_CHARS);
    const redact = short.length > 0 ? redactor([...distinctive, ...short]) : redactDistinctive;
    const result = await attemptCall(call, secrets, cancelled);
    if (result.ok) return { ok: true, output: redact(result.output) };
    // Cut only afterwards: half a secret would not be found.
    return { ...result, failure: { ...result.failure, message: clip(redact(result.failure.message), FAILURE_CHARS) } };
  };
}

async function attemptCall(
  call: Call,
  secrets: ReadonlyMap<string, string>,
  cancelled: AbortSignal,
): Promise<CallResult> {
  const action = own(ACTIONS, call.uses);
  if (action === undefined) {
    return permanent(
      'UNKNOWN_ACTION',
      `This deployment has no action \`${call.uses}\`.`,
      'Deploy a version that has it.',
    );
  }
  const unset = secretsOf(call).filter((name) => !secrets.has(name));
  if (unset.length > 0) {
    return permanent(
      'SECRET_MISSING',
      `The call was not made, as no value is set for the secret ${listNames(unset)}.`,
      'Set it in .dev.vars or the environment; on Cloudflare, with `wrangler secret put`.',
    );
  }
  const input = fill(call, ({ secret, encode }) =>
    encode ? encodeURIComponent(secrets.get(secret) as string) : (secrets.get(secret) as string),
  );
  const masked = fill(call, ({ secret }) => `[secret ${secret}]`);

  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, call.timeoutMs);
  cancelled.addEventListener('abort', abort);
  try {
    const result = await action({ input, masked, idempotencyKey: call.idempotencyKey, signal: controller.signal });
    if (result.ok || !controller.signal.aborted) return result;
    return passing({
      code: 'TIMEOUT',
      message: `The call did not finish within ${formatDuration(call.timeoutMs)}.`,
      hints: ["Raise the node's `timeout`, or give it a `retry`."],
    });
  } catch (error) {
    return permanent(
      'ACTION_ERROR',
      `The action threw: ${error instanceof Error ? error.message : String(error)}`,
      "Check the node's `with`.",
    );
  } finally {
    clearTimeout(timer);
  }
}

function fill({ with: input, withheld }: Call, reveal: (part: SecretPart) => string): JsonObject {
  if (withheld.length === 0) return input;
  const texts = new Map(
    withheld.map(({ path, parts }) => [
      JSON.stringify(path),
      parts.map((part) => (typeof part === 'string' ? part : reveal(part))).join(''),
    ]),
  );
  return mapStrings(input, (text, path) =>
    text === '' ? (texts.get(JSON.stringify(path)) ?? text) : text,
  ) as JsonObject;
}

function secretsOf({ withheld }: Call): string[] {
  return [
    ...new Set(
      withheld.flatMap(({ parts }) => parts.flatMap((part) => (typeof part === 'string' ? [] : [part.secret]))),
    ),
  ];
}
