import { isTemplate, soleHole } from '../../expression/template.ts';
import { BUILT_INS, HTTP_METHODS } from '../../format/actions.ts';
import { durationMs, formatDuration } from '../../format/duration.ts';
import { isObject, type JsonObject, own } from '../../format/json.ts';
import { LIMITS } from '../../format/limits.ts';
import { suggest } from '../../format/wording.ts';
import { lowerFields } from '../fields.ts';
import type { Lowering } from '../lowering.ts';
import { readPart } from '../shape.ts';
import type { Lower } from './lower.ts';

export const action: Lower<'action'> = (node, lowering) => {
  const timeoutMs = durationMs(node.timeout ?? '30s');
  if (timeoutMs > LIMITS.actionTimeoutMs) {
    const most = formatDuration(LIMITS.actionTimeoutMs);
    lowering.reportValue(
      ['timeout'],
      'over-limit',
      `a call may take at most ${most}`,
      'start the work with one call, and ask for its result with another',
    );
  }
  if ((node.retry?.backoff ?? node.retry?.max_backoff) && !lowering.wrote('retry', 'attempts')) {
    lowering.report(
      ['retry'],
      'no-effect',
      '`retry` has no effect: there is only one attempt',
      'add `attempts`, counting the first',
    );
  }
  const backoffMs = durationMs(node.retry?.backoff ?? '1s');
  const maxBackoffMs = node.retry?.max_backoff
    ? durationMs(node.retry.max_backoff)
    : Math.max(backoffMs, durationMs('5m'));
  return {
    type: 'action',
    uses: node.uses,
    with: lowerInput(node.uses, lowering),
    output: node.output && lowerFields('output', node.output, lowering),
    timeoutMs,
    retry: { attempts: node.retry?.attempts ?? 1, backoffMs, maxBackoffMs },
    next: lowering.next(node.next, 'done'),
  };
};

function lowerInput(uses: string, lowering: Lowering): JsonObject {
  const builtIn = own(BUILT_INS, uses);
  if (builtIn === undefined) {
    lowering.reportValue(
      ['uses'],
      'unknown-action',
      `there is no action \`${uses}\``,
      suggest(uses, Object.keys(BUILT_INS)),
    );
    return {};
  }
  const input = readPart(lowering.source, [...lowering.base, 'with'], builtIn.input) ?? {};
  if (builtIn.calls) {
    lowering.sites.calls.push({
      path: lowering.at(['with']),
      url: builtIn.urlKey && (input[builtIn.urlKey] as string),
    });
  } else lowering.refuseIdle(['timeout', 'retry'], `\`${uses}\` makes no call`, 'remove it');
  if (uses === 'http') checkHttp(input, lowering);
  return lowering.template(['with'], input, builtIn.calls);
}

function checkHttp({ url, method, headers, body }: JsonObject, lowering: Lowering): void {
  if (typeof url === 'string' && !/^\s*(https?:\/\/|\$\{\{)/i.test(url)) {
    lowering.reportValue(
      ['with', 'url'],
      'invalid-value',
      'the URL does not start with http:// or https://',
      'write the whole URL, or start it with an expression',
    );
  }
  if (typeof method === 'string' && !isTemplate(method) && !HTTP_METHODS.includes(method.toUpperCase())) {
    lowering.reportValue(
      ['with', 'method'],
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
      ['with', 'body'],
      'unsafe-body',
      'a value with a quote or an & would break out of this text',
      'write the body as a YAML map, which is encoded for you',
    );
  }
}
