import assert from 'node:assert/strict';
import { request } from 'node:http';
import { expect, test } from 'vitest';
import { mcpAt } from '../support/mcp.js';
import { fuzzAsync, HANG_MS, TEST_TIMEOUT_MS } from './cases.js';
import { liveProject } from './live-project.js';
import { requestTo, routesOf } from './requests.js';

/** `fetch` would tidy the path and refuse some headers. The host and port are never the fuzzer's to choose. */
function send(port, { method, path, headers, body = '' }) {
  return new Promise((resolve, reject) => {
    const options = {
      host: '127.0.0.1',
      port,
      method,
      path,
      headers: { ...headers, 'content-length': Buffer.byteLength(body) },
      signal: AbortSignal.timeout(HANG_MS),
    };
    const outgoing = request(options, (response) => {
      const answer = { status: response.statusCode, type: response.headers['content-type'] ?? '', text: '' };
      if (answer.type.includes('event-stream') && path.includes('/events')) {
        resolve(answer);
        response.destroy();
        return;
      }
      response.on('data', (chunk) => {
        answer.text += chunk;
      });
      response.on('end', () => resolve(answer)).on('error', reject);
    });
    outgoing.on('error', reject).end(body);
  });
}

test('no request gets a 5xx or hangs, and every refusal has a code and a hint', {
  timeout: TEST_TIMEOUT_MS,
}, async () => {
  const { worker, renew } = await liveProject();
  const { body: document } = await worker.api.get('/openapi.json');
  const tools = await (await mcpAt(worker.url, { token: 'ana' })).tools();
  const routes = routesOf(document);
  const { port } = new URL(worker.url);
  let [sent, live] = [0];
  const make = async (random) => {
    if (sent % routes.length === 0) live = await renew();
    // Every other round goes backwards, so that no route always finds its run cancelled by another.
    const round = Math.floor(sent / routes.length);
    const route = routes.at(round % 2 === 0 ? sent % routes.length : -1 - (sent % routes.length));
    sent++;
    return requestTo(route, random, { document, tools, live });
  };
  const tally = await fuzzAsync(2 * routes.length, make, async (made) => {
    const { status, type, text } = await send(port, made);
    const faults = worker.log.filter((line) => /"level":"error"|Uncaught/.test(line));
    assert(status < 500 && faults.length === 0 && !/INTERNAL_ERROR|-32603/.test(text), `${status} ${text}\n${faults}`);
    // A frozen deployment answers every write with 503, as it should.
    if (made.path.includes('freeze')) await worker.api.post('/v1/thaw');
    if (type.includes('problem+json') && made.method !== 'HEAD') {
      const { code, hints } = JSON.parse(text);
      assert(code && hints.length > 0, text);
    }
    return status;
  });
  expect(tally[200]).toBeGreaterThan(routes.length / 2);
  expect((await worker.api.start('sign')).body.status).toBe('needs_input');
});
