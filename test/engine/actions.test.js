import { expect, test } from 'vitest';
import { EngineRun } from '../support/engine.js';

const call = (keys = '', rest = '') => `
  nodes:
    get: { type: action, uses: http, with: { url: "https://shop.example/a" }, ${keys} }
    ${rest}
`;
const delays = (run) => run.journal.filter(({ type }) => type === 'action.retrying').map(({ delayMs }) => delayMs);

test('a call is an effect, and its result ends the visit', () => {
  const run = new EngineRun(call('timeout: 5s'));
  expect(run.state.status).toBe('running');
  expect(run.calls[0].call).toMatchObject({ uses: 'http', with: { url: 'https://shop.example/a' }, timeoutMs: 5000 });
  run.succeed({ total: 4 });
  expect(run.state).toMatchObject({ status: 'completed', output: { total: 4 } });
  expect(run.flying.size).toBe(0);
});

test('a result is checked against `output`, which fills in defaults and lets other keys pass', () => {
  const pipeline = call(
    'output: { total: number, name: string, unit: { type: string, default: EUR } }, retry: { attempts: 3 }',
  );
  const [good, bad] = [new EngineRun(pipeline), new EngineRun(pipeline)];
  good.succeed({ total: 4, name: 'a', more: true });
  bad.succeed({ total: '4' });
  expect(good.state.output).toEqual({ total: 4, name: 'a', more: true, unit: 'EUR' });
  expect(bad.state.error).toMatchObject({
    code: 'INVALID_OUTPUT',
    message: 'The result does not fit `output`: name is missing; total must be a number, not "4".',
  });
  expect(bad.calls).toHaveLength(1);
});

test('by default a call is tried once, and its failure can be routed and read', () => {
  const run = new EngineRun(
    call('next: { failed: why }', 'why: { type: end, output: "${{ [errors.get, has(nodes.get)] }}" }'),
  );
  run.failWith(503);
  expect(run.state.output).toEqual([{ code: 'HTTP_ERROR', message: 'answered 503', status: 503 }, false]);
});

test('retries double their wait up to `max_backoff`, with jitter, under one idempotency key', () => {
  const run = new EngineRun(call('retry: { attempts: 6, backoff: 1s, max_backoff: 5s }'));
  for (let attempt = 1; attempt <= 5; attempt++) {
    run.failWith(503);
    run.advance(delays(run).at(-1) - 1);
    expect([run.state.status, run.calls.length]).toEqual(['waiting', attempt]);
    run.advance(1);
  }
  run.failWith(503);
  expect(run.state).toMatchObject({ status: 'failed', error: { code: 'HTTP_ERROR', status: 503, node: 'get' } });
  expect(
    delays(run)
      .map((delay, at) => delay / [1000, 2000, 4000, 5000, 5000][at])
      .every((share) => share >= 0.5 && share <= 1),
  ).toBe(true);
  expect(new Set(run.calls.map(({ call }) => call.idempotencyKey)).size).toBe(1);
});

test('runs that fail together do not retry together', () => {
  const waits = ['a', 'b', 'c', 'd'].map((letter) => {
    const run = new EngineRun(call('retry: { attempts: 2, backoff: 1m }'), { id: `run_${letter.repeat(21)}` });
    run.failWith(503);
    return delays(run)[0];
  });
  expect(new Set(waits).size).toBe(4);
});

test('Retry-After outranks the backoff, and a failure that will not pass is not retried', () => {
  const run = new EngineRun(call('retry: { attempts: 5, max_backoff: 1s }'));
  run.failWith(503, { retryAfterMs: 90_000 });
  run.advance(90_000);
  run.failWith(404);
  expect([delays(run), run.calls.length, run.state.status]).toEqual([[90_000], 2, 'failed']);
});

test('a lost call is made again with its key and costs no attempt; the late result of the first is dropped', () => {
  const run = new EngineRun(call());
  const [first] = run.calls;
  run.send({ type: 'lost', visit: first.visit, lease: first.lease });
  run.succeed('late', first);
  expect(run.state.status).toBe('running');
  run.succeed('fresh');
  expect([run.state.output, run.calls[1].call]).toEqual(['fresh', first.call]);
});

test('a call that is lost again and again fails in the end', () => {
  const run = new EngineRun(call());
  while (run.flying.size > 0) run.send({ ...run.calls.at(-1), type: 'lost' });
  expect([run.state.error.code, run.calls.length]).toEqual(['OUTCOME_UNKNOWN', 26]);
});

test('each visit has its own key, and a failed visit leaves no stale output', () => {
  const run = new EngineRun(
    call('max_visits: 2, next: { done: get, failed: last }', 'last: { type: end, output: "${{ has(nodes.get) }}" }'),
  );
  run.succeed('first');
  run.failWith(400);
  expect(run.state.output).toBe(false);
  expect(run.calls[0].call.idempotencyKey).not.toBe(run.calls[1].call.idempotencyKey);
  expect(run.journal.find(({ type }) => type === 'node.finished').output).toBe('first');
});

const urlFor = (template, input) => {
  const run = new EngineRun(`nodes: { get: { type: action, uses: http, with: { url: "${template}" } } }`, { input });
  return run.calls[0]?.call.with.url ?? run.state.error.code;
};

test('D3: a value in a URL is encoded for its position, and only the base goes in as it is', () => {
  expect(urlFor('${{ vars.SHOP }}/o/${{ input.v }}?q=${{ input.v }}', { v: 'a&b#c/../d' })).toBe(
    'https://shop.example/o/a%26b%23c%2F..%2Fd?q=a%26b%23c%2F..%2Fd',
  );
  expect(urlFor('https://${{ input.v }}.example/', { v: 'other.test/@' })).toBe('https://other.test%2F%40.example/');
  expect(urlFor('https://a.example/${{ input.v }}/x?q=${{ input.dots }}', { v: '%2e%2e', dots: '..' })).toBe(
    'https://a.example/%252e%252e/x?q=..',
  );
});

test.each([
  ['${{ input.v }}', '..'],
  ['${{ input.v }}', '.'],
  ['.${{ input.v }}', '.'],
  ['${{ input.v }}${{ input.v }}', '.'],
])('D3: a path segment %s that comes to dots is refused: %s', (segment, v) =>
  expect(urlFor(`https://a.example/o/${segment}/x`, { v })).toBe('INVALID_URL'),
);
