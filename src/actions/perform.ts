import { redactor } from '../engine/redact.ts';
import { type Call, type CallResult, fill, maskedInput, type SecretPart, timedOut } from '../format/actions.ts';
import type { Project } from '../format/graph.ts';
import { canonical, type JsonObject, own } from '../format/json.ts';
import type { LocalOptions } from '../format/local.ts';
import type { ModelReply } from '../format/models.ts';
import { clip } from '../format/wording.ts';
import { type Action, passing, permanent } from './action.ts';
import { codeAction, guardedFetch } from './code.ts';
import { Deadlines } from './deadlines.ts';
import type { Guard } from './guard.ts';
import { http } from './http.ts';
import { modelAction } from './providers/index.ts';
import { distinctiveSecrets, resolveSecrets, secretsIn, type Vault } from './secrets.ts';

const ACTIONS: { readonly [name: string]: Action } = { http };
const FAILURE_CHARS = 700;

/** As much of an `AbortSignal` as a call needs. A real one is costly to make for each. */
export interface Cancellation {
  readonly aborted: boolean;
  onabort: ((event: never) => void) | null;
}

/** Never rejects, and nothing that it gives holds a secret. */
export type Perform = (call: Call, cancelled: Cancellation) => Promise<CallResult>;

/** What a deployment gives its calls. */
interface Means extends Pick<Project, 'settings' | 'module'>, Vault {
  readonly vars: JsonObject;
  readonly local: LocalOptions | undefined;
}

export function performer({
  secrets,
  signingSecret,
  settings: { policy, providers },
  vars,
  local,
  module,
}: Means): Perform {
  const guard = {
    allowHosts: policy?.allow_hosts,
    allowPrivate: local?.mode !== 'serve' || policy?.allow_private === true,
  };
  module?.useFetch(guardedFetch(guard));
  const distinctive = distinctiveSecrets({ secrets });
  const redactDistinctive = redactor(distinctive);
  const deadlines = new Deadlines();
  return async (call, cancelled) => {
    const code = own(module?.actions, call.uses);
    const declared = (code?.secrets ?? []).map((secret) => ({ secret, encode: false }));
    const isTurn = call.uses === 'agent';
    const provider = isTurn ? own(providers, String(call.with.provider)) : undefined;
    const keyName = provider?.type === 'command' ? undefined : provider?.secret;
    const key = keyName === undefined ? undefined : { secret: keyName, encode: false };
    const carried = [...declared, ...(key ? [key] : []), ...secretsIn(call)];
    const resolved = resolveSecrets(carried, { secrets, signingSecret });
    if (!resolved.ok) return resolved.error;
    const values = resolved.value;
    const others = [...values.values()].filter((value) => !distinctive.includes(value));
    const redact = others.length > 0 ? redactor([...distinctive, ...others]) : redactDistinctive;
    const reveal = (part: SecretPart): string => values.get(part) as string;
    const action = code
      ? codeAction(code, Object.fromEntries(declared.map((part) => [part.secret, reveal(part)])))
      : isTurn
        ? modelAction(provider, key && reveal(key), vars)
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
      // The settings name these URLs themselves.
      call.notice || isTurn ? { ...guard, allowHosts: undefined } : guard,
      cancelled,
      deadlines,
    );
    if (result.ok)
      return {
        ...result,
        output: redact(result.output),
        ...(result.reply && { reply: redactReply(result.reply, redact) }),
      };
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

function redactReply({ text, toolCalls, raw }: ModelReply, redact: ReturnType<typeof redactor>): ModelReply {
  // Reasoning is signed, so it goes back as it came or not at all.
  const intact = raw !== undefined && canonical(redact(raw)) === canonical(raw);
  return {
    text: redact(text),
    toolCalls: toolCalls.map(({ id, name, input }) => ({ id: redact(id), name: redact(name), input: redact(input) })),
    ...(intact && { raw }),
  };
}

async function attemptCall(
  action: Action,
  call: Call,
  reveal: (part: SecretPart) => string,
  guard: Guard,
  cancelled: Cancellation,
  deadlines: Deadlines,
): Promise<CallResult> {
  const input = fill(call, (part) => (part.encode ? encodeURIComponent(reveal(part)) : reveal(part)));
  const masked = maskedInput(call);

  const controller = new AbortController();
  const abort = (): void => controller.abort();
  const clearDeadline = deadlines.add(call.timeoutMs, abort);
  cancelled.onabort = abort;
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
    return { ...passing(timedOut(call)), ...(result.usage && { usage: result.usage }) };
  } catch (error) {
    return permanent(
      'ACTION_ERROR',
      `The action threw: ${error instanceof Error ? error.message : String(error)}`,
      "Check the node's `with`.",
    );
  } finally {
    clearDeadline();
  }
}
