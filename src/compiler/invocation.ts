import * as v from 'valibot';
import { isTemplate, soleHole } from '../expression/template.ts';
import { BUILT_INS, HTTP_METHODS } from '../format/actions.ts';
import { durationMs, formatDuration } from '../format/duration.ts';
import { type Field, isRequired } from '../format/fields.ts';
import { isObject, type JsonObject, json, jsonObject, own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import type { Invocation, Retry } from '../format/nodes/action.ts';
import type { NodeFile } from '../format/nodes/index.ts';
import { suggest } from '../format/wording.ts';
import type { Lowering } from './lowering.ts';
import type { OwnAction } from './own-actions.ts';
import { readPart } from './shape.ts';

type Written = Partial<Pick<NodeFile<'action'>, 'uses' | 'timeout' | 'retry'>>;

export function ownAction(uses: string | undefined, { within }: Lowering): OwnAction | undefined {
  return uses === undefined ? undefined : within?.actions?.get(uses);
}

/** Whether an action leaves the engine. One that is unknown counts, so that nothing more is said of it. */
export function makesCall(uses: string, lowering: Lowering): boolean {
  return (own(BUILT_INS, uses) ?? ownAction(uses, lowering))?.calls ?? true;
}

/** `uses`, `with`, `timeout` and `retry`: of an action node, of its undo at `['undo']`, or of an action's file. */
export function lowerInvocation(
  at: readonly string[],
  { uses, timeout, retry }: Written,
  lowering: Lowering,
): Invocation {
  const action = ownAction(uses, lowering);
  const timeoutMs = timeout === undefined ? (action?.timeoutMs ?? durationMs('30s')) : durationMs(timeout);
  if (timeoutMs > LIMITS.actionTimeoutMs) {
    lowering.reportValue(
      [...at, 'timeout'],
      'over-limit',
      `a call may take at most ${formatDuration(LIMITS.actionTimeoutMs)}`,
      'start the work with one call, and ask for its result with another',
    );
  }
  return {
    uses: uses ?? '',
    with: uses === undefined ? {} : lowerInput(at, uses, lowering),
    timeoutMs,
    retry: retry === undefined && action ? action.retry : lowerRetry(at, retry ?? {}, lowering),
    binding: action?.binding,
  };
}

function lowerRetry(
  at: readonly string[],
  { attempts = 1, backoff, max_backoff: longest }: NonNullable<Written['retry']>,
  lowering: Lowering,
): Retry {
  if ((backoff ?? longest) && !lowering.wrote(...at, 'retry', 'attempts')) {
    lowering.report(
      [...at, 'retry'],
      'no-effect',
      '`retry` has no effect: there is only one attempt',
      'add `attempts`, counting the first',
    );
  }
  const backoffMs = durationMs(backoff ?? '1s');
  return { attempts, backoffMs, maxBackoffMs: longest ? durationMs(longest) : Math.max(backoffMs, durationMs('5m')) };
}

function lowerInput(at: readonly string[], uses: string, lowering: Lowering): JsonObject {
  const builtIn = own(BUILT_INS, uses);
  const path = [...at, 'with'];
  if (builtIn === undefined) return lowerOwnInput(at, uses, lowering);
  const input = readPart(lowering.source, [...lowering.base, ...path], builtIn.input) ?? {};
  if (builtIn.calls) {
    lowering.sites.calls.push({ path: lowering.at(path), url: builtIn.urlKey && (input[builtIn.urlKey] as string) });
  }
  if (uses === 'http') checkHttp(input, path, lowering);
  return lowering.template(path, input, builtIn.calls);
}

function lowerOwnInput(at: readonly string[], uses: string, lowering: Lowering): JsonObject {
  // An action's file binds only built-ins.
  const actions = lowering.within ? lowering.within.actions : new Map();
  if (actions?.has(uses) === false) {
    lowering.reportValue(
      [...at, 'uses'],
      'unknown-action',
      `there is no ${lowering.within ? '' : 'built-in '}action \`${uses}\``,
      suggest(uses, [...Object.keys(BUILT_INS), ...actions.keys()]),
    );
  }
  const action = ownAction(uses, lowering);
  if (action === undefined) return {};
  const path = [...at, 'with'];
  const input = readPart(lowering.source, [...lowering.base, ...path], inputShape(action.binding.input)) ?? {};
  return lowering.template(path, input);
}

/** An action's fields as a shape, so that an unknown or missing one is reported as any other key is. */
function inputShape(fields: readonly Field[] | undefined): v.GenericSchema<JsonObject> {
  if (fields === undefined) return jsonObject;
  const entries = fields.map((field) => {
    const value = field.schema.type === 'string' ? v.string() : json;
    return [field.name, isRequired(field) ? value : v.optional(value)];
  });
  return v.strictObject(Object.fromEntries(entries)) as v.GenericSchema<JsonObject>;
}

function checkHttp({ url, method, headers, body }: JsonObject, at: readonly string[], lowering: Lowering): void {
  if (typeof url === 'string' && !/^\s*(https?:\/\/|\$\{\{)/i.test(url)) {
    lowering.reportValue(
      [...at, 'url'],
      'invalid-value',
      'the URL does not start with http:// or https://',
      'write the whole URL, or start it with an expression',
    );
  }
  if (typeof method === 'string' && !isTemplate(method) && !HTTP_METHODS.includes(method.toUpperCase())) {
    lowering.reportValue(
      [...at, 'method'],
      'invalid-value',
      `\`${method}\` is not an HTTP method`,
      suggest(method, HTTP_METHODS),
    );
  }
  const contentType = Object.entries(isObject(headers) ? headers : {}).find(
    ([name]) => name.toLowerCase() === 'content-type',
  )?.[1];
  if (
    typeof body === 'string' &&
    isTemplate(body) &&
    !soleHole(body.trim()) &&
    /json|x-www-form-urlencoded/i.test(String(contentType))
  ) {
    lowering.report(
      [...at, 'body'],
      'unsafe-body',
      'a value with a quote or an & would break out of this text',
      'write the body as a YAML map, which is encoded for you',
    );
  }
}
