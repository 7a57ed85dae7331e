// Local servers that speak the model providers' documented formats, and reject what the real ones reject.
import { outsideService } from './http.js';
import { anthropic } from './providers/anthropic.js';
import { compatible } from './providers/compatible.js';
import { openai } from './providers/openai.js';
import { demand, Rejection } from './providers/rejection.js';

const FORMATS = { openai, anthropic, 'openai-compatible': compatible };
export const PROVIDER_TYPES = Object.keys(FORMATS);
export const PROVIDER_KEY = 'sk-test-4f9a1c77e2b05d38';
/** What a step reports unless it says otherwise. `input` includes the cached and the written tokens. */
export const TOKENS = { input: 100, cachedInput: 40, output: 10 };

/**
 * `script` is a list of steps, one for each valid request, or a function from a request to a step or a promise of one.
 *
 * A step has any of `text` (sent as JSON unless it is a string), `toolCalls: [{name, input}]`, `thinking`, `refusal`,
 * `truncated` and `usage` (null for none). These make it go wrong: `status` with `message` and `headers`; `quota`;
 * `breaks: 'cut' | 'error'`, midway through the stream; `response`, which is sent as it is. `whole` ignores `stream`.
 *
 * `requests` holds the valid ones as {model, system, messages, tools, schema, headers, body}, where a message is
 * {role: 'user' | 'assistant' | 'tool', text} and `tools` are names. `rejected` holds the reasons for the others.
 * `url` is a `base_url`. With `key: null`, none is asked for.
 */
export async function mockProvider(type, script = [], { key = PROVIDER_KEY } = {}) {
  const format = FORMATS[type];
  const mock = { script, requests: [], rejected: [] };
  // What the server has signed, and so takes back.
  const signed = new Set();
  let served = 0;
  const failure = (status, message, { headers, code } = {}) => ({
    status,
    headers,
    body: format.error(status, message, code),
  });

  const server = await outsideService(async ({ method, url, headers, text }) => {
    let request;
    try {
      demand(method === 'POST' && url === `/v1/${format.path}`, `No route ${method} ${url}`, 404);
      demand(key === null || format.keyOf(headers) === key, `Incorrect API key: ${format.keyOf(headers)}`, 401);
      demand(headers['content-type'] === 'application/json', 'The body must be JSON');
      const body = JSON.parse(text, (_, value) => {
        demand(typeof value !== 'string' || value.isWellFormed(), 'The body is not valid JSON: no low surrogate');
        return value;
      });
      demand(typeof body.model === 'string', 'model: Field required');
      request = { model: body.model, ...format.read(body, { headers, signed }), headers, body };
    } catch (error) {
      mock.rejected.push(error.message);
      return failure(error instanceof Rejection ? error.status : 400, error.message);
    }
    const count = mock.requests.push(request);
    const step = await (typeof mock.script === 'function' ? mock.script(request, count) : mock.script[count - 1]);
    if (step === undefined) return failure(400, `The script has no step ${count}`);
    if (step.response) return step.response;
    if (step.quota) return failure(429, format.quota.message, format.quota);
    if (step.status) return failure(step.status, step.message ?? 'Something went wrong', step);

    const id = ++served;
    const signature = `signed${id}`;
    signed.add(`${signature} ${step.thinking}`);
    const answer = format.answer(
      {
        ...step,
        id,
        signature,
        text: typeof step.text === 'object' ? JSON.stringify(step.text) : step.text,
        toolCalls: (step.toolCalls ?? []).map(({ name, input = {} }, at) => ({
          id: `call_${id}_${at}`,
          name,
          text: typeof input === 'string' ? input : JSON.stringify(input),
        })),
        usage: step.usage === undefined ? TOKENS : step.usage,
      },
      request.body,
    );
    if (!request.body.stream || step.whole) return { body: answer };
    const events = format.events(answer, request.body);
    const sent = step.breaks ? [...events.slice(0, 2), ...(step.breaks === 'error' ? [format.outage] : [])] : events;
    return { headers: { 'content-type': 'text/event-stream; charset=utf-8' }, body: sent.map(frame).join('') };
  });
  return Object.assign(mock, { url: `${server.url}/v1`, calls: server.calls, close: server.close });
}

function frame(event) {
  const data = typeof event === 'string' ? event : JSON.stringify(event);
  return `${event.type ? `event: ${event.type}\n` : ''}data: ${data}\n\n`;
}
