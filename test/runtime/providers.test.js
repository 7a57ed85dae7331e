import { afterAll, beforeAll, expect, test } from 'vitest';
import { eventually, outsideService } from '../support/http.js';
import { mockProvider, PROVIDER_KEY, PROVIDER_TYPES } from '../support/providers.js';
import { deploy } from '../support/worker.js';

const mocks = {};
let worker;
let shop;

beforeAll(async () => {
  for (const type of PROVIDER_TYPES) mocks[type] = await mockProvider(type);
  shop = await outsideService(() => ({ body: { stock: 3 } }));
  const provider = (type) => `${type}: { type: ${type}, base_url: "${mocks[type].url}", secret: KEY, model: m1 }`;
  const pipeline = (type) => `
    nodes:
      think:
        type: action
        uses: agent
        with: { provider: ${type}, prompt: How urgent is it, tools: [http], can_ask: true }
        output: { urgency: { enum: [low, high] } }
        retry: { attempts: 2, backoff: 10ms }
        next: done
      done: { type: end, output: { urgency: "\${{ nodes.think.urgency }}" } }`;
  worker = await deploy(
    {
      'holdpoint.yaml': `secrets: [KEY]\nproviders: { ${PROVIDER_TYPES.map(provider).join(', ')} }`,
      ...Object.fromEntries(PROVIDER_TYPES.map((type) => [`${type}.yaml`, pipeline(type)])),
    },
    { env: { KEY: PROVIDER_KEY }, keep: true },
  );
});
afterAll(() => Promise.all([worker, shop, ...Object.values(mocks)].map((each) => each.close())));

const scripted = (type, script) => Object.assign(mocks[type], { script, requests: [], rejected: [] });
const start = async (type, wait = 15) => (await worker.api.start(type, {}, `?wait=${wait}`)).body;
const ANSWER = { text: { urgency: 'high' } };

test.each(PROVIDER_TYPES)('%s: a crash in a tool loop repeats only the turn in flight', async (type) => {
  const lookUp = { thinking: 'Hm.', toolCalls: [{ name: 'http', input: { url: shop.url, method: null } }] };
  const mock = scripted(type, [lookUp, new Promise(() => {}), ANSWER]);
  const earlier = shop.calls.length;
  const run = await start(type, 0);
  await eventually(() => mock.requests.length === 2);
  await worker.evictCourier(1);
  await worker.evict();
  await worker.alarm();

  expect(await worker.api.run(run, '?wait=15')).toMatchObject({
    status: 'completed',
    output: { urgency: 'high' },
    usage: { input: 200, cachedInput: 80, output: 20 },
  });
  const [first, lost, repeated] = mock.requests.map(({ headers }) => headers['idempotency-key']);
  expect([mock.requests.length, shop.calls.length - earlier, mock.rejected]).toEqual([3, 1, []]);
  expect([repeated === lost, repeated === first]).toEqual([true, false]);
  expect(mock.requests[2].messages.at(-1)).toMatchObject({ role: 'tool', text: expect.stringContaining('stock') });
});

test.each(PROVIDER_TYPES)("%s: a model's question pauses the run, and a bad answer is repaired", async (type) => {
  const fields = [{ name: 'users', type: 'integer', description: null, choices: null, optional: null }];
  const question = { toolCalls: [{ name: 'ask_user', input: { question: 'How many?', fields } }] };
  const mock = scripted(type, [question, { text: { urgency: 'dire' } }, ANSWER]);
  const run = await start(type);
  expect(run.requests).toMatchObject([{ message: 'How many?' }]);
  await worker.api.reply(run, { users: 4071 });
  expect(await worker.api.run(run, '?wait=15')).toMatchObject({ status: 'completed', output: { urgency: 'high' } });
  expect(mock.requests[1].messages.at(-1).text).toContain('4071');
  expect(mock.rejected).toEqual([]);
});

test.each([
  ['openai', 'PROVIDER_ERROR', 2, { status: 503, message: `Down for ${PROVIDER_KEY}` }],
  ['anthropic', 'MODEL_REFUSED', 1, { refusal: JSON.stringify(ANSWER.text) }],
  ['anthropic', 'NETWORK_ERROR', 2, { ...ANSWER, breaks: 'cut' }],
  ['openai-compatible', 'MODEL_TRUNCATED', 1, { ...ANSWER, truncated: true }],
])('G3: %s fails the run with %s, and nothing stands in for an answer', async (type, code, attempts, step) => {
  const mock = scripted(type, () => step);
  const run = await start(type);
  expect(run).toMatchObject({ status: 'failed', error: { code } });
  expect(run.output ?? null).toBeNull();
  expect(mock.requests).toHaveLength(attempts);
  expect(JSON.stringify([run, await worker.api.events(run)])).not.toContain(PROVIDER_KEY);
});
