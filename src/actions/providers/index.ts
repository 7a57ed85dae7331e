import { renderCall } from '../../engine/calls/call.ts';
import { buildRequest } from '../../engine/calls/http-request.ts';
import { Budget } from '../../expression/budget.ts';
import { attempt, Fault } from '../../expression/fault.ts';
import type { CallResult } from '../../format/actions.ts';
import type { JsonObject } from '../../format/json.ts';
import { type ModelTurn, type Provider, priced } from '../../format/models.ts';
import { err, ok, type Result } from '../../format/result.ts';
import { type Action, type ActionCall, passing, permanent } from '../action.ts';
import { send } from '../send.ts';
import { anthropic } from './anthropic.ts';
import type { Api, Feature } from './api.ts';
import { compatible } from './compatible.ts';
import { statusFailure } from './failures.ts';
import { openai } from './openai.ts';
import { readText, receive } from './receive.ts';
import { resultOf, tokensOf } from './reply.ts';

type HttpProvider = Exclude<Provider, { type: 'command' }>;

const APIS: Record<HttpProvider['type'], Api> = { openai, anthropic, 'openai-compatible': compatible };

/** One turn of a model. `provider` is what the deployed settings have under the name that the run is pinned to. */
export function modelAction(provider: Provider | undefined, key: string | undefined, vars: JsonObject): Action {
  return async (call) => {
    const who = `The provider \`${call.input.provider}\``;
    if (provider === undefined || provider.type === 'command') {
      return permanent(
        'UNKNOWN_PROVIDER',
        `${who} ${provider ? 'has become a `command` since the run began' : 'is no longer in the settings'}.`,
        'Put it back in holdpoint.yaml and retry the run, or start a new run.',
      );
    }
    const url = endpointOf(provider, vars);
    return url.ok ? takeTurn(who, provider, { url: url.value, key }, call) : notMade(who, url.error);
  };
}

function notMade(who: string, reason: string): CallResult {
  return permanent('INVALID_CALL', `${who} was not called: ${reason}.`, 'Check its `base_url` and `secret`.');
}

function endpointOf(provider: HttpProvider, vars: JsonObject): Result<string, string> {
  const { baseUrl = '', path } = APIS[provider.type];
  const base = attempt(() =>
    renderCall('http', { url: provider.base_url ?? baseUrl }, { scope: { vars }, budget: new Budget() }),
  );
  if (base instanceof Fault) return err(base.message.replace(/\.$/, ''));
  // A gateway's URL may have a query.
  return ok(String(base.with.url).replace(/\/*(?=[?#]|$)/, `/${path}`));
}

async function takeTurn(
  who: string,
  provider: HttpProvider,
  { url, key }: { url: string; key: string | undefined },
  { input, idempotencyKey, guard, signal }: ActionCall,
): Promise<CallResult> {
  const api = APIS[provider.type];
  const turn = input as ModelTurn;
  const headers = { 'content-type': 'application/json', ...api.headers(key?.trim()) };
  const without = new Set<Feature>();
  // Each round but the last gives up a feature. A refused request is not billed.
  for (;;) {
    const body = JSON.stringify(api.request(turn, { maxTokens: provider.max_output_tokens, without }), wellFormed);
    const request = buildRequest({ url, headers, body }, [idempotencyKey, ...without].join('-'));
    if (!request.ok) return notMade(who, request.error.replace('`url`', '`base_url`').replace(/, which.*/, ''));
    const sent = await send(request.value, { guard, signal, follow: false, secretBody: false }).catch(unanswered);
    if (typeof sent === 'string') return networkFailure(who, sent, guard.allowPrivate);
    if (!sent.ok)
      return permanent(sent.error.code, `A call to \`${turn.provider}\` ${sent.error.message}.`, ...sent.error.hints);

    const response = sent.value;
    if (response.ok) {
      const received = await receive(response, api.assembly()).catch(() => ({ flaw: 'cut' as const }));
      const tokens = tokensOf(api, received);
      return { ...resultOf(who, api, turn, received), ...(tokens && { usage: priced(tokens, provider, turn.model) }) };
    }
    const text = (await readText(response).catch(() => '')) ?? '';
    const refusals = [400, 422].includes(response.status) ? api.refusals : [];
    const [refused] = refusals.find(([feature, wording]) => !without.has(feature) && wording.test(text)) ?? [];
    if (refused === undefined) return statusFailure(who, api, response, text, key !== undefined);
    without.add(refused);
  }
}

const unanswered = (error: Error): string => error.message.replace(/\.$/, '');

function networkFailure(who: string, reason: string, allowPrivate: boolean): CallResult {
  const hints = ['Check its `base_url`, and that the server is up.'];
  if (!allowPrivate) hints.push('If it has a private address, set `policy.allow_private: true` in holdpoint.yaml.');
  return passing({ code: 'NETWORK_ERROR', message: `${who} gave no answer: ${reason}.`, hints });
}

/** Half a surrogate pair, as from a tool's output, makes an API refuse every later turn. */
function wellFormed(_: string, value: unknown): unknown {
  return typeof value === 'string' ? value.toWellFormed() : value;
}
