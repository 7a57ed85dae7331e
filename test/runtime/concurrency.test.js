import { expect, test } from 'vitest';
import { eventually } from '../support/http.js';
import { deploy, service } from '../support/worker.js';

const limited = (keys, nodes = '{ ask: { type: approval } }') => ({
  'job.yaml': `
    input: { shop: string }
    concurrency: { key: "\${{ input.shop }}", ${keys} }
    nodes: ${nodes}
  `,
});
const start = async ({ api }, shop, headers) => (await api.start('job', { shop }, '?wait=0', headers)).body;
const statuses = ({ api }, runs) => Promise.all(runs.map(async (run) => (await api.run(run)).status));

test('runs of one key queue in order, across partitions and a restart, and other keys go on', async () => {
  const worker = await deploy(limited('limit: 2'), { partitions: 8 });
  const runs = [];
  for (const shop of 'aaaaab') runs.push(await start(worker, shop, { 'idempotency-key': `key-${runs.length}` }));
  const [asks, queued] = ['needs_input', 'queued'];
  expect(await statuses(worker, runs)).toEqual([asks, asks, queued, queued, queued, asks]);

  await worker.redeploy();
  expect((await start(worker, 'a', { 'idempotency-key': 'key-3' })).id).toBe(runs[3].id);
  await worker.api.post(`/v1/runs/${runs[2].id}/cancel`);
  await worker.api.reply(runs[1], { choice: 'approve' });
  await expect.poll(() => statuses(worker, runs)).toEqual([asks, 'completed', 'cancelled', asks, queued, asks]);
});

test('of many starts at once, `skip` lets one through and refuses the rest', async () => {
  const worker = await deploy(limited('overflow: skip'), { partitions: 8 });
  const answers = await Promise.all(Array.from({ length: 12 }, () => worker.api.start('job', { shop: 'a' })));
  expect(answers.map(({ body }) => body.code ?? body.status).sort()).toEqual([
    ...Array(11).fill('CONCURRENCY_LIMIT'),
    'needs_input',
  ]);
  const holder = answers.find(({ body }) => !body.code).body.id;
  expect(answers.find(({ body }) => body.code).body.detail).toContain(`${holder} holds a place`);
});

test('`cancel` ends the older run, and the newer one starts only once that is undone', async () => {
  let finishUndo;
  const outside = await service(({ url }) => (url === '/undo' ? new Promise((resolve) => (finishUndo = resolve)) : {}));
  const nodes = `{
      go: { type: action, uses: http, with: { url: "${outside.url}/do" }, undo: { uses: http, with: { url: "${outside.url}/undo" } }, next: ask },
      ask: { type: approval } }`;
  const worker = await deploy(limited('overflow: cancel', nodes));
  const older = (await worker.api.start('job', { shop: 'a' })).body;
  const newer = await start(worker, 'a');
  await eventually(() => finishUndo);
  expect(await statuses(worker, [newer])).toEqual(['queued']);

  finishUndo({});
  await expect.poll(() => statuses(worker, [older, newer])).toEqual(['cancelled', 'needs_input']);
  expect(outside.calls.map(({ url }) => url)).toEqual(['/do', '/undo', '/do']);
});

test('a retry waits for its place', async () => {
  const outside = await service((_, calls) => ({ status: calls.length === 1 ? 400 : 200 }));
  const nodes = `{ go: { type: action, uses: http, with: { url: "${outside.url}" }, next: ask }, ask: { type: approval } }`;
  const worker = await deploy(limited('overflow: skip', nodes));
  const { api } = worker;
  const failed = (await api.start('job', { shop: 'a' })).body;
  const going = (await api.start('job', { shop: 'a' })).body;
  expect((await api.post(`/v1/runs/${failed.id}/retry`)).body.status).toBe('queued');
  expect(outside.calls).toHaveLength(2);

  await api.reply(going, { choice: 'approve' });
  await expect.poll(() => statuses(worker, [failed, going])).toEqual(['needs_input', 'completed']);
});
