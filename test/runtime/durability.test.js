import { expect, test } from 'vitest';
import { eventually } from '../support/http.js';
import { deploy, service } from '../support/worker.js';

const never = () => new Promise(() => undefined);
const callAskCall = (url, { timeout = '', greeting = 'old' } = {}) => ({
  'job.yaml': `
    nodes:
      before: { type: action, uses: http, with: { url: "${url}/before" }, next: ask }
      ask: { type: follow-up, fields: { word: string }, ${timeout} next: after }
      after: { type: action, uses: http, with: { url: "${url}/${greeting}/\${{ nodes.ask.word }}" } }
  `,
});
const urls = (outside) => outside.calls.map(({ url }) => url);
const rowCounts = async (worker) =>
  (
    await worker.sql(
      'SELECT (SELECT count(*) FROM timers) AS timers, (SELECT count(*) FROM effects) AS effects, (SELECT count(*) FROM inbox) AS inbox',
    )
  )[0];

test('P1: of replies that race, one wins, the others get 409, and the next action is called once', async () => {
  const outside = await service();
  const { api } = await deploy(callAskCall(outside.url));
  const { body: run } = await api.start('job');
  const replies = await Promise.all(Array.from({ length: 12 }, (_, n) => api.reply(run, { word: `w${n}` })));
  const winner = replies.findIndex(({ status }) => status === 200);
  expect(replies.map(({ status }) => status).sort()).toEqual([200, ...Array(11).fill(409)]);
  expect(urls(outside)).toEqual(['/before', `/old/w${winner}`]);
});

test('P8: action, question, eviction, reply: the action ran once', async () => {
  const outside = await service();
  const worker = await deploy(callAskCall(outside.url));
  const { body: run } = await worker.api.start('job');
  await worker.evict();
  expect(await worker.commits()).toBe(0);
  expect((await worker.api.reply(run, { word: 'x' })).body.status).toBe('completed');
  expect(urls(outside)).toEqual(['/before', '/old/x']);
  expect(await rowCounts(worker)).toEqual({ timers: 0, effects: 0, inbox: 0 });
});

test('P6: a call cut off by a restart is made again with its key, with no request to wake the run', async () => {
  const outside = await service((_, calls) => (calls.length === 2 ? never() : { body: { ok: true } }));
  const worker = await deploy(callAskCall(outside.url));
  const { body: run } = await worker.api.start('job');
  expect((await worker.api.reply(run, { word: 'x' }, '?wait=0')).body.status).toBe('running');
  await eventually(() => outside.calls.length === 2);
  await worker.redeploy();
  await eventually(() => outside.calls.length === 3);
  expect(outside.calls[2].headers['idempotency-key']).toBe(outside.calls[1].headers['idempotency-key']);
  expect(await worker.api.run(run, '?wait=10')).toMatchObject({ status: 'completed', output: { ok: true } });
  expect((await worker.api.events(run)).map(({ type }) => type)).toContain('action.interrupted');
});

test('P7: alarms that come early, twice and late all go by the stored deadline, and never repeat a call in flight', async () => {
  const outside = await service(({ url }) => (url === '/slow' ? never() : {}));
  const files = {
    ...callAskCall(outside.url, { timeout: 'timeout: 1h,' }),
    'slow.yaml': `nodes: { a: { type: action, uses: http, with: { url: "${outside.url}/slow" } } }`,
  };
  const worker = await deploy(files, { now: '2030-01-01T00:00:00Z' });
  const { body: run } = await worker.api.start('job');
  await worker.alarm();
  await worker.alarm();
  expect(await worker.api.run(run)).toEqual(run);
  expect(await worker.alarmTime()).toBe(Date.parse(run.requests[0].expiresAt));

  await worker.api.start('slow', {}, '?wait=0');
  await worker.setClock('2030-01-03T00:00:00Z');
  await Promise.all([worker.alarm(), worker.alarm()]);
  const events = await worker.api.events(run);
  expect(events.filter(({ outcome }) => outcome === 'timeout')).toHaveLength(1);
  expect(urls(outside)).toEqual(['/before', '/slow']);
});

test('a deadline fires by itself after a restart', async () => {
  const outside = await service();
  const worker = await deploy({
    'job.yaml': `
      nodes:
        ask: { type: approval, timeout: 1s, next: { timeout: tell } }
        tell: { type: action, uses: http, with: { url: "${outside.url}/nobody" } }
    `,
  });
  await worker.api.start('job');
  await worker.redeploy();
  expect(await eventually(() => outside.calls[0]?.url)).toBe('/nobody');
});

test('P4: cancelling stops the call in flight, and closes requests and timers', async () => {
  const outside = await service((_, calls) => (calls.length > 1 ? never() : {}));
  const worker = await deploy(callAskCall(outside.url, { timeout: 'timeout: 1h,' }));
  const asking = (await worker.api.start('job')).body;
  const calling = (await worker.api.start('job', {}, '?wait=0')).body;
  await eventually(() => outside.calls.length === 2);
  expect(await rowCounts(worker)).toEqual({ timers: 1, effects: 1, inbox: 1 });
  for (const { id } of [asking, calling]) {
    expect((await worker.api.post(`/v1/runs/${id}/cancel`)).body).toMatchObject({ status: 'cancelled', requests: [] });
  }
  await eventually(() => outside.calls[1].closed);
  expect(await rowCounts(worker)).toEqual({ timers: 0, effects: 0, inbox: 0 });
  expect((await worker.api.reply(asking, { word: 'x' })).body.code).toBe('REQUEST_CLOSED');
});

test('P14: a paused run keeps its graph when the pipeline is edited or deleted', async () => {
  const outside = await service();
  const worker = await deploy(callAskCall(outside.url));
  const [edited, deleted, cancelled] = (await Promise.all([1, 2, 3].map(() => worker.api.start('job')))).map(
    ({ body }) => body,
  );
  await worker.redeploy(callAskCall(outside.url, { greeting: 'new' }));
  const fresh = (await worker.api.start('job')).body;
  await worker.api.reply(edited, { word: 'a' });
  await worker.api.reply(fresh, { word: 'b' });
  await worker.redeploy({});
  expect((await worker.api.reply(deleted, { word: 'c' })).body).toMatchObject({
    status: 'completed',
    version: edited.version,
  });
  expect((await worker.api.post(`/v1/runs/${cancelled.id}/cancel`)).body.status).toBe('cancelled');
  expect(urls(outside).filter((url) => url !== '/before')).toEqual(['/old/a', '/new/b', '/old/c']);
  expect(await worker.sql('SELECT count(*) AS n FROM graphs')).toEqual([{ n: 2 }]);
});

test('a run that throws fails by itself, and those in its transaction go on', async () => {
  const pipeline = (name) => `nodes: { ${name}: { type: approval, timeout: 1h, next: { timeout: end } } }`;
  const worker = await deploy(
    { 'sound.yaml': pipeline('a'), 'damaged.yaml': pipeline('b') },
    { now: '2030-01-01T00:00:00Z' },
  );
  const runs = [];
  for (const name of ['sound', 'damaged', 'sound', 'sound']) runs.push((await worker.api.start(name)).body);
  await worker.sql("UPDATE graphs SET text = json_remove(text, '$.nodes.b')");
  await worker.sql("UPDATE runs SET state = 'not JSON' WHERE id = ?", runs[2].id);
  await worker.redeploy({ 'sound.yaml': pipeline('a') });
  await worker.setClock('2030-01-01T02:00:00Z');
  await worker.alarm();
  const [first, damaged, last] = await Promise.all([0, 1, 3].map((at) => worker.api.run(runs[at])));
  expect([first.status, damaged.error.code, last.status]).toEqual(['completed', 'INTERNAL_ERROR', 'completed']);
  expect(await worker.alarmTime()).toBeGreaterThan(Date.parse('2030-01-01T02:00:30Z'));
});
