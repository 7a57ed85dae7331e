import type { Call, CallResult, SecretPart } from '../format/actions.ts';
import { formatDuration } from '../format/duration.ts';
import { type JsonObject, mapStrings, own } from '../format/json.ts';
import { SIGNING_BINDING } from '../format/local.ts';
import { sign } from '../format/signing.ts';
import { clip, listNames } from '../format/wording.ts';
import { type Action, passing, permanent } from './action.ts';
import { http } from './http.ts';
import { redactor } from './redact.ts';

const ACTIONS: { readonly [name: string]: Action } = { http };
const FAILURE_CHARS = 700;
const DISTINCTIVE_CHARS = 8;

/** Never rejects, and nothing that it gives holds a secret. */
export type Perform = (call: Call, cancelled: AbortSignal) => Promise<CallResult>;

/** What a deployment gives its calls. */
export interface Means {
  readonly secrets: ReadonlyMap<string, string>;
  readonly signingSecret: string | undefined;
}

export function performer({ secrets, signingSecret }: Means): Perform {
  // A server may echo what an earlier call sent it. But a short secret is also an ordinary word,
  // so it is looked for only in the results of the calls that carry it.
  const distinctive = [...secrets.values()].filter((secret) => secret.length >= DISTINCTIVE_CHARS);
  const redactDistinctive = redactor(distinctive);
  return async (call, cancelled) => {
    const carried = call.withheld.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string'));
    const values = new Map(carried.map((part) => [part, resolve(part, secrets, signingSecret)]));
    const unset = carried
      .filter((part) => values.get(part) === undefined)
      .map((part) => ('secret' in part ? part.secret : SIGNING_BINDING));
    if (unset.length > 0) {
      return permanent(
        'SECRET_MISSING',
        `The call was not made, as no value is set for the secret ${listNames([...new Set(unset)])}.`,
        'Set it in .dev.vars or the environment; on Cloudflare, with `wrangler secret put`.',
      );
    }
    const others = [...values.values()].filter((value): value is string => !distinctive.includes(value as string));
    const redact = others.length > 0 ? redactor([...distinctive, ...others]) : redactDistinctive;
    const result = await attemptCall(call, (part) => values.get(part) as string, cancelled);
    if (result.ok) return { ok: true, output: redact(result.output) };
    // Cut only afterwards: half a secret would not be found.
    return { ...result, failure: { ...result.failure, message: clip(redact(result.failure.message), FAILURE_CHARS) } };
  };
}

async function attemptCall(
  call: Call,
  reveal: (part: SecretPart) => string,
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
  const input = fill(call, (part) => (part.encode ? encodeURIComponent(reveal(part)) : reveal(part)));
  const masked = fill(call, (part) => ('secret' in part ? `[secret ${part.secret}]` : '[callback]'));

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

function resolve(
  part: SecretPart,
  secrets: ReadonlyMap<string, string>,
  signingSecret: string | undefined,
): string | undefined {
  if ('secret' in part) return secrets.get(part.secret);
  return signingSecret && `${part.origin}/callbacks/${sign(signingSecret, 'callback', part.callback)}`;
}
