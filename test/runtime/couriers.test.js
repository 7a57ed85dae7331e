import { expect, test } from 'vitest';
import { eventually } from '../support/http.js';
import { deploy, service } from '../support/worker.js';

/** A service that answers nothing until it is released, and a project that calls it. */
async function setUp(keys, { settings = '', env } = {}) {
  let release;
  const released = new Promise((resolve) => {
    release = resolve;
  });
  const outside = await service(async ({ headers }) => {
    await released;
    return { body: { key: headers['x-key'] ?? null } };
  });
  const headers = env ? ', headers: { x-key: "${{ secrets.KEY }}" }' : '';
  const worker = await deploy(
    {
      'holdpoint.yaml': settings || 'vars: {}',
      'job.yaml': `nodes: { a: { type: action, uses: http, ${keys} with: { url: "${outside.url}"${headers} } } }`,
    },
    { env },
  );
  const start = async (count = 1) => {
    const started = await Promise.all(Array.from({ length: count }, () => worker.api.start('job', {}, '?wait=0')));
    await eventually(() => outside.calls.length === count);
    return started.map(({ body }) => body);
  };
  const ended = (run) => worker.api.run(run, '?wait=15');
  const direct = async () => (await worker.sql('SELECT count(*) AS n FROM effects WHERE held = 0'))[0].n;
  return { worker, outside, release, start, ended, direct };
}
const SLOW = 'timeout: 5m,';

test('with the cap at four, 200 calls are all in flight at once, and no courier has more than five', async () => {
  const { worker, outside, release, start, ended, direct } = await setUp('');
  const runs = await start(200);
  expect(await direct()).toBe(4);
  expect(await worker.sql('SELECT held FROM effects GROUP BY held HAVING count(*) > 5')).toEqual([]);
  release();
  for (const run of runs) expect((await ended(run)).status).toBe('completed');
  expect(outside.calls).toHaveLength(200);
});

test('`policy.direct_calls` sets how many calls a partition makes itself', async () => {
  const { start, direct } = await setUp('', { settings: 'policy: { direct_calls: 7 }' });
  await start(9);
  expect(await direct()).toBe(7);
});

test("a courier's call survives the partition's eviction, and is made once", async () => {
  const { worker, outside, release, start, ended, direct } = await setUp(`${SLOW} at_most_once: true,`);
  const [run] = await start();
  expect(await direct()).toBe(0);
  await worker.evict();
  await worker.alarm();
  release();
  expect((await ended(run)).status).toBe('completed');
  expect(outside.calls).toHaveLength(1);
});

test("a lost courier's call is made again with its key", async () => {
  const { worker, outside, release, start, ended } = await setUp(SLOW);
  const [run] = await start();
  await worker.evictCourier(1);
  await worker.alarm();
  await eventually(() => outside.calls.length === 2);
  release();
  expect((await ended(run)).status).toBe('completed');
  expect(outside.calls[1].headers['idempotency-key']).toBe(outside.calls[0].headers['idempotency-key']);
});

test('a call that is `at_most_once` is not repeated when a restart takes its courier', async () => {
  const { worker, outside, start, ended } = await setUp(`${SLOW} at_most_once: true,`);
  const [run] = await start();
  await worker.redeploy();
  await worker.alarm();
  expect((await ended(run)).error.code).toBe('OUTCOME_UNKNOWN');
  expect(outside.calls).toHaveLength(1);
});

test.each([
  ['its own call', '', false],
  ["a courier's call", SLOW, false],
  ["a courier's call from before an eviction", SLOW, true],
])('a partition that cancels a run aborts %s', async (_, keys, evict) => {
  const { worker, outside, start } = await setUp(keys);
  const [run] = await start();
  if (evict) await worker.evict();
  expect((await worker.api.post(`/v1/runs/${run.id}/cancel`, {})).body.status).toBe('cancelled');
  await eventually(() => outside.calls[0].closed);
});

test('a report under another lease, or a repeated one, is dropped', async () => {
  const { worker, release, start, ended } = await setUp(SLOW);
  const [run] = await start();
  const [ticket] = await worker.sql('SELECT run, visit, lease FROM effects');
  const report = (lease) => worker.command('report', { ...ticket, lease, result: { ok: true, output: 'stale' } });
  expect((await report(ticket.lease - 1)).ok).toBe(true);
  release();
  const finished = await ended(run);
  expect(finished.output).toEqual({ key: null });
  await report(ticket.lease);
  expect(await worker.api.run(run)).toEqual(finished);
});

test("a graceful stop waits for a courier's call, and holds a new one for the next start", async () => {
  const { worker, outside, release, start, ended } = await setUp(`${SLOW} at_most_once: true,`);
  const [first] = await start();
  await worker.command('drain', { waitMs: 0 });
  const { body: second } = await worker.api.start('job', {}, '?wait=0');
  const drained = worker.command('drain', { waitMs: 15_000 });
  release();
  await drained;
  expect((await worker.api.run(first)).status).toBe('completed');
  expect(outside.calls).toHaveLength(1);
  await worker.redeploy();
  await worker.alarm();
  expect((await ended(second)).status).toBe('completed');
  expect(outside.calls).toHaveLength(2);
});

test('a courier resolves secrets, and reports none', async () => {
  const env = { KEY: 'a-distinctive-value' };
  const { worker, outside, release, start, ended } = await setUp(SLOW, { settings: 'secrets: [KEY]', env });
  const [run] = await start();
  release();
  expect((await ended(run)).status).toBe('completed');
  expect(outside.calls[0].headers['x-key']).toBe(env.KEY);
  const stored = [await worker.sql('SELECT * FROM runs'), await worker.sql('SELECT * FROM journal')];
  expect(JSON.stringify(stored)).not.toContain(env.KEY);
});

test("a notification that hangs takes one of the partition's connections, and holds up no action", async () => {
  const channel = await service(() => new Promise(() => undefined));
  const settings = `policy: { direct_calls: 1 }\nnotify: { team: { type: slack, url: "${channel.url}" } }`;
  const { worker, release, start, ended, direct } = await setUp('', { settings });
  const [first] = await start();
  await worker.api.post(`/v1/runs/${first.id}/cancel`, {});
  await eventually(() => channel.calls.length === 1);
  const { body: second } = await worker.api.start('job', {}, '?wait=0');
  expect(await direct()).toBe(0);
  release();
  expect((await ended(second)).status).toBe('completed');
  expect(channel.calls).toHaveLength(1);
});
