import { isTemplate, soleHole } from '../expression/template.ts';
import { BUILT_INS, HTTP_METHODS } from '../format/actions.ts';
import { durationMs, formatDuration } from '../format/duration.ts';
import { isObject, type JsonObject, own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import type { Invocation } from '../format/nodes/action.ts';
import type { NodeFile } from '../format/nodes/index.ts';
import { suggest } from '../format/wording.ts';
import type { Lowering } from './lowering.ts';
import { readPart } from './shape.ts';

type Written = Pick<NodeFile<'action'>, 'uses' | 'timeout' | 'retry'>;

/** Whether an action leaves the engine. One that is unknown counts, so that nothing more is said of it. */
export function makesCall(uses: string): boolean {
  return own(BUILT_INS, uses)?.calls ?? true;
}

/** `uses`, `with`, `timeout` and `retry`, of an action node or, at `['undo']`, of its undo. */
export function lowerInvocation(
  at: readonly string[],
  { uses, timeout = '30s', retry = {} }: Written,
  lowering: Lowering,
): Invocation {
  const timeoutMs = durationMs(timeout);
  if (timeoutMs > LIMITS.actionTimeoutMs) {
    lowering.reportValue(
      [...at, 'timeout'],
      'over-limit',
      `a call may take at most ${formatDuration(LIMITS.actionTimeoutMs)}`,
      'start the work with one call, and ask for its result with another',
    );
  }
  if ((retry.backoff ?? retry.max_backoff) && !lowering.wrote(...at, 'retry', 'attempts')) {
    lowering.report(
      [...at, 'retry'],
      'no-effect',
      '`retry` has no effect: there is only one attempt',
      'add `attempts`, counting the first',
    );
  }
  const backoffMs = durationMs(retry.backoff ?? '1s');
  const maxBackoffMs = retry.max_backoff ? durationMs(retry.max_backoff) : Math.max(backoffMs, durationMs('5m'));
  return {
    uses,
    with: lowerInput(at, uses, lowering),
    timeoutMs,
    retry: { attempts: retry.attempts ?? 1, backoffMs, maxBackoffMs },
  };
}

function lowerInput(at: readonly string[], uses: string, lowering: Lowering): JsonObject {
  const builtIn = own(BUILT_INS, uses);
  if (builtIn === undefined) {
    lowering.reportValue(
      [...at, 'uses'],
      'unknown-action',
      `there is no action \`${uses}\``,
      suggest(uses, Object.keys(BUILT_INS)),
    );
    return {};
  }
  const path = [...at, 'with'];
  const input = readPart(lowering.source, [...lowering.base, ...path], builtIn.input) ?? {};
  if (builtIn.calls) {
    lowering.sites.calls.push({ path: lowering.at(path), url: builtIn.urlKey && (input[builtIn.urlKey] as string) });
  }
  if (uses === 'http') checkHttp(input, path, lowering);
  return lowering.template(path, input, builtIn.calls);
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
