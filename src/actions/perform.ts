import type { Call, CallResult, SecretPart } from '../format/actions.ts';
import { formatDuration } from '../format/duration.ts';
import type { Project } from '../format/graph.ts';
import { type JsonObject, mapStrings, own } from '../format/json.ts';
import { type LocalOptions, SIGNING_BINDING } from '../format/local.ts';
import { sign } from '../format/signing.ts';
import { clip, listNames } from '../format/wording.ts';
import { type Action, passing, permanent } from './action.ts';
import { codeAction, guardedFetch } from './code.ts';
import type { Guard } from './guard.ts';
import { http } from './http.ts';
import { redactor } from './redact.ts';

const ACTIONS: { readonly [name: string]: Action } = { http };
const FAILURE_CHARS = 700;
const DISTINCTIVE_CHARS = 8;

/** Never rejects, and nothing that it gives holds a secret. */
export type Perform = (call: Call, cancelled: AbortSignal) => Promise<CallResult>;

/** What a deployment gives its calls. */
export interface Means extends Pick<Project, 'settings' | 'module'> {
  readonly local: LocalOptions | undefined;
  readonly secrets: ReadonlyMap<string, string>;
  readonly signingSecret: string | undefined;
}

export function performer({ secrets, signingSecret, settings: { policy }, local, module }: Means): Perform {
  const guard = {
    allowHosts: policy?.allow_hosts,
    allowPrivate: local?.mode !== 'serve' || policy?.allow_private === true,
  };
  module?.useFetch(guardedFetch(guard));
  // A server may echo what an earlier call sent it. But a short secret is also an ordinary word,
  // so it is looked for only in the results of the calls that carry it.
  const distinctive = [...secrets.values()].filter((secret) => secret.length >= DISTINCTIVE_CHARS);
  const redactDistinctive = redactor(distinctive);
  return async (call, cancelled) => {
    const code = own(module?.actions, call.uses);
    const declared = (code?.secrets ?? []).map((secret) => ({ secret, encode: false }));
    const carried = [
      ...declared,
      ...call.withheld.flatMap(({ parts }) => parts.filter((part) => typeof part !== 'string')),
    ];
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
    const reveal = (part: SecretPart): string => values.get(part) as string;
    const action = code
      ? codeAction(code, Object.fromEntries(declared.map((part) => [part.secret, reveal(part)])))
      : own(ACTIONS, call.uses);
    if (action === undefined) {
      return permanent(
        'UNKNOWN_ACTION',
        `This deployment has no action \`${call.uses}\`.`,
        'Deploy a version that has it.',
      );
    }
    const result = await attemptCall(
      action,
      call,
      reveal,
      call.notice ? { ...guard, allowHosts: undefined } : guard,
      cancelled,
    );
    if (result.ok) return { ok: true, output: redact(result.output) };
    // Cut only afterwards: half a secret would not be found.
    return {
      ...result,
      failure: {
        ...result.failure,
        code: redact(result.failure.code),
        message: clip(redact(result.failure.message), FAILURE_CHARS),
      },
    };
  };
}

async function attemptCall(
  action: Action,
  call: Call,
  reveal: (part: SecretPart) => string,
  guard: Guard,
  cancelled: AbortSignal,
): Promise<CallResult> {
  const input = fill(call, (part) => (part.encode ? encodeURIComponent(reveal(part)) : reveal(part)));
  const masked = fill(call, (part) => ('secret' in part ? `[secret ${part.secret}]` : '[callback]'));

  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const timer = setTimeout(abort, call.timeoutMs);
  cancelled.addEventListener('abort', abort);
  try {
    const result = await action({
      input,
      masked,
      idempotencyKey: call.idempotencyKey,
      signal: controller.signal,
      guard,
      follow: !call.notice,
    });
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
