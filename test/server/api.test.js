import { request as httpRequest } from 'node:http';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { SETTINGS } from '../support/engine.js';
import { deploy, service } from '../support/worker.js';

const MIB = 1024 * 1024;
const FILES = {
  'holdpoint.yaml': SETTINGS.replace('roles:\n', 'roles:\n    starter: [start]\n').replace(
    'principals:\n',
    'principals:\n    kiosk: { roles: [starter] }\n    nobody: {}\n',
  ),
  'ask.yaml':
    'description: Asks.\ninput: { n: { type: integer, optional: true } }\nnodes: { ask: { type: follow-up, fields: { a: string, b: string } } }',
  'echo.yaml': 'nodes: { done: { type: end, output: "${{ input }}" } }',
  'needy.yaml': 'input: { a: string }\nnodes: { done: { type: end } }',
  'sign.yaml':
    'nodes: { review: { type: approval, approvers: [finance, ben, robots], quorum: 2, self_approval: false } }',
};
let [worker, api] = [];

beforeAll(async () => {
  worker = await deploy(FILES, { partitions: 16, keep: true });
  api = worker.api;
});
afterAll(() => worker.close());

const started = async (pipeline, input) => (await api.start(pipeline, input)).body;

async function allPages(client, path, key) {
  const items = [];
  for (let cursor = ''; cursor !== null; ) {
    const { body } = await client.get(`${path}&cursor=${cursor}`);
    items.push(...body[key]);
    cursor = body.cursor;
  }
  return items;
}

test('a start gives 201 and the run with its question; the reply gives the ended run', async () => {
  const { status, headers, body: run } = await api.start('ask', { n: 1 });
  const { id } = run.requests[0];
  expect([status, headers.get('location')]).toEqual([201, `/v1/runs/${run.id}`]);
  expect(run).toMatchObject({
    pipeline: 'ask',
    status: 'needs_input',
    seq: 2,
    input: { n: 1 },
    output: null,
    error: null,
    startedBy: 'root',
  });
  expect(run.requests[0]).toMatchObject({
    runId: run.id,
    node: 'ask',
    canReply: true,
    inputType: 'follow-up',
    strategy: 'multiple',
    missingFields: ['a', 'b'],
    expiresAt: null,
    resumeUrl: `${worker.url}/v1/requests/${id}/reply`,
    exampleCommand: `holdpoint reply ${id} a=example b=example --url ${worker.url}`,
  });
  expect((await api.get(`/v1/requests/${id}`)).body).toEqual(run.requests[0]);
  expect(await api.reply(run, { a: 'x', b: 'y' })).toMatchObject({
    status: 200,
    body: { status: 'completed', output: { a: 'x', b: 'y' }, requests: [] },
  });
});

test('refused replies are problem documents with the refreshed request', async () => {
  const run = await started('ask');
  const invalid = await api.reply(run, { a: 'x', b: 2 });
  expect(invalid.headers.get('content-type')).toBe('application/problem+json');
  expect(invalid).toMatchObject({
    status: 422,
    body: {
      status: 422,
      code: 'INVALID_INPUT',
      errors: [{ field: 'b' }],
      request: { missingFields: ['b'], resumeUrl: run.requests[0].resumeUrl },
    },
  });
  await api.post(`/v1/requests/${run.requests[0].id}/reply`, { cancel: true });
  expect(await api.reply(run, { b: 'y' })).toMatchObject({
    status: 409,
    body: { code: 'REQUEST_CLOSED', request: { closed: { how: 'cancelled', by: 'root' } } },
  });
});

test('the catalog lists pipelines with their input schemas, and gives the graph that runs are pinned to', async () => {
  const { pipelines } = (await api.get('/v1/pipelines')).body;
  expect(pipelines[0]).toMatchObject({
    name: 'ask',
    description: 'Asks.',
    inputSchema: { properties: { n: { type: 'integer' } }, required: [] },
  });
  expect((await api.get('/v1/pipelines/ask')).body).toMatchObject({
    format: 1,
    start: 'ask',
    version: (await started('ask')).version,
  });
});

test('an Idempotency-Key gives one run however often it is sent, belongs to its sender, and refuses another body', async () => {
  const key = { 'idempotency-key': 'order-1' };
  const all = await Promise.all(Array.from({ length: 8 }, () => api.start('ask', { n: 1 }, '', key)));
  expect(all.map(({ status }) => status).sort()).toEqual([...Array(7).fill(200), 201]);
  expect(new Set(all.map(({ body }) => body.id)).size).toBe(1);
  expect(await api.start('ask', { n: 2 }, '', key)).toMatchObject({
    status: 422,
    body: { code: 'IDEMPOTENCY_KEY_REUSED' },
  });
  expect((await worker.as('sam').start('ask', { n: 1 }, '', key)).status).toBe(201);
});

test('runs of all partitions are listed newest first, in pages, by pipeline and status', async () => {
  const ids = [];
  for (let n = 0; n < 25; n++) ids.unshift((await started('needy', n % 5 ? { a: 'x' } : {})).id);
  const listed = await allPages(api, '/v1/runs?pipeline=needy&limit=4', 'runs');
  expect(listed.map(({ id }) => id).sort()).toEqual([...ids].sort());
  expect(listed.map(({ createdAt }) => createdAt)).toEqual(
    listed
      .map(({ createdAt }) => createdAt)
      .sort()
      .reverse(),
  );
  expect(await allPages(api, '/v1/runs?pipeline=needy&status=needs_input&limit=2', 'runs')).toHaveLength(5);
});

test('the inbox holds what the caller may answer, each request once', async () => {
  const [own, signed, ...others] = [
    (await worker.as('ben').start('sign')).body,
    ...(await Promise.all([1, 2, 3, 4].map(() => started('sign')))),
  ];
  await worker.as('ben').reply(signed, { choice: 'approve' });
  const inbox = async (name) =>
    (await allPages(worker.as(name), '/v1/requests?limit=2', 'requests'))
      .filter(({ pipeline }) => pipeline === 'sign')
      .map(({ runId }) => runId)
      .sort();
  const idsOf = (runs) => runs.map(({ id }) => id).sort();
  expect(await inbox('ben')).toEqual(idsOf(others));
  expect(await inbox('ana')).toEqual(idsOf([own, signed, ...others]));
  expect(await inbox('cy')).toEqual([]);
});

describe('waiting', () => {
  test('a GET with `after` returns when the run changes, or as it is when the time is up', async () => {
    const run = await started('ask');
    expect(await api.run(run, `?after=${run.seq}&wait=0.05`)).toEqual(run);
    const watching = api.run(run, `?after=${run.seq}&wait=60`);
    await api.reply(run, { a: 'x' });
    expect((await watching).requests[0].collected).toEqual({ a: 'x' });
  });

  test('a start returns while a call is in flight once `wait` is up', async () => {
    const outside = await service(() => new Promise(() => undefined));
    const slow = await deploy({
      'slow.yaml': `nodes: { a: { type: action, uses: http, with: { url: "${outside.url}" } } }`,
    });
    expect((await slow.api.start('slow', {}, '?wait=0.2')).body.status).toBe('running');
  });

  test('the event stream gives what has happened and what happens next, and ends with the run', async () => {
    const run = await started('ask');
    const response = await fetch(`${worker.url}/v1/runs/${run.id}/events`, {
      headers: { authorization: 'Bearer root', accept: 'text/event-stream', 'last-event-id': '1' },
    });
    await api.reply(run, { a: 'x\n\ndata: forged', b: 'y' });
    const streamed = [...(await response.text()).matchAll(/^data: (.*)$/gm)].map(([, data]) => JSON.parse(data));
    expect(streamed).toEqual((await api.events(run)).slice(1));
    expect(streamed.map(({ type, node, by }) => [type, node, by])).toEqual([
      ['request.opened', 'ask', undefined],
      ['request.replied', 'ask', 'root'],
      ['request.closed', 'ask', 'root'],
      ['node.finished', 'ask', 'root'],
      ['run.completed', undefined, undefined],
    ]);
  });
});

describe('access', () => {
  const routes = (run) => [
    ['GET', '/v1/pipelines'],
    ['GET', '/v1/pipelines/ask'],
    ['POST', '/v1/pipelines/ask/runs'],
    ['GET', '/v1/runs'],
    ['GET', `/v1/runs/${run.id}`],
    ['GET', `/v1/runs/${run.id}/events`],
    ['POST', `/v1/runs/${run.id}/cancel`],
    ['GET', `/v1/requests/${run.requests[0].id}`],
    ['POST', `/v1/requests/${run.requests[0].id}/reply`, { values: { a: 'x' } }],
  ];

  test('every route but /healthz needs a token, and a header cannot stand in for one', async () => {
    const run = await started('ask');
    for (const [method, path, body] of [...routes(run), ['GET', '/v1/requests'], ['GET', '/']]) {
      for (const headers of [{}, { authorization: 'Bearer wrong' }, { 'holdpoint-as': 'root' }]) {
        expect((await worker.as().send(method, path, body, headers)).body.code, path).toBe('UNAUTHENTICATED');
      }
    }
    expect([(await worker.as().get('/healthz')).status, (await api.post('/_local/drain')).status]).toEqual([200, 404]);
  });

  test('a principal without roles can do nothing, and each permission opens only its own routes', async () => {
    const run = await started('ask');
    const statuses = async (name) =>
      Promise.all(routes(run).map(async (route) => (await worker.as(name).send(...route)).status));
    expect(await statuses('nobody')).toEqual(Array(9).fill(403));
    expect(await statuses('kiosk')).toEqual([200, 403, 201, 403, 403, 403, 403, 403, 403]);
    expect(await api.run(run)).toEqual(run);
    expect(await statuses('ana')).toEqual([200, 200, 403, 200, 200, 200, 403, 200, 200]);
  });

  test('without `read`, a run shows only the requests that the caller may answer', async () => {
    expect((await worker.as('kiosk').start('sign')).body).toMatchObject({ status: 'needs_input', requests: [] });
  });

  test('whoever started a run may give its missing inputs', async () => {
    const kiosk = worker.as('kiosk');
    expect((await kiosk.reply((await kiosk.start('needy')).body, { a: 'x' })).body.status).toBe('completed');
  });

  test('under `dev` the caller is `dev` or whom the header names, and outsiders are refused', async () => {
    const local = JSON.stringify({ mode: 'dev', controlKey: 'key', cli: { program: 'holdpoint', flags: [] } });
    const itself =
      'nodes: { a: { type: action, uses: http, with: { url: "${{ input.url }}", headers: { holdpoint-call: null }, body: { values: { choice: approve } } } } }';
    const dev = await deploy({ ...FILES, 'itself.yaml': itself }, { env: { HOLDPOINT_LOCAL: local } });
    const open = dev.as();
    const { body: run } = await open.start('sign');
    expect([run.startedBy, run.requests[0].canReply]).toEqual(['dev', false]);
    expect(
      (await open.reply(run, { choice: 'approve' }, '', { 'holdpoint-as': 'ana' })).body.requests[0].approvals[0].by,
    ).toBe('ana');
    expect((await open.get('/v1/runs', { 'holdpoint-as': 'anna' })).body.hints).toEqual(['Did you mean `ana`?']);
    expect((await open.get('/v1/runs', { origin: 'https://other.example' })).status).toBe(403);
    const foreignHost = await new Promise((resolve) =>
      httpRequest(`${dev.url}/v1/runs`, { headers: { host: 'other.example' } }, resolve).end(),
    );
    expect(foreignHost.resume().statusCode).toBe(403);
    expect((await open.start('itself', { url: run.requests[0].resumeUrl })).body.error.message).toMatch(
      /403.*action may not call/,
    );
  });
});

describe('bad input', () => {
  const nested = (depth) => `{"input":{"a":${'['.repeat(depth - 2)}${']'.repeat(depth - 2)}}}`;
  const sized = (bytes) => `{"input":{"a":"${'x'.repeat(bytes - 18)}"}}`;
  const START = '/v1/pipelines/echo/runs';

  test.each([
    ['POST', START, '{"input":', 400, 'INVALID_JSON'],
    ['POST', START, Buffer.from([0x7b, 0xff, 0x7d]), 400, 'INVALID_JSON'],
    ['POST', START, '[]', 400, 'INVALID_REQUEST'],
    ['POST', START, '{"input":[]}', 400, 'INVALID_REQUEST'],
    ['POST', START, '{"inputs":{}}', 400, 'INVALID_REQUEST'],
    ['POST', START, nested(65), 413, 'TOO_DEEP'],
    ['POST', START, sized(MIB + 1), 413, 'TOO_LARGE'],
    ['POST', `${START}?wait=61`, '{}', 400, 'INVALID_REQUEST'],
    ['POST', '/v1/pipelines/ask/runs', '{"input":{"n":"1x"}}', 422, 'INVALID_INPUT'],
    ['POST', '/v1/pipelines/constructor/runs', '{}', 404, 'PIPELINE_NOT_FOUND'],
    ['POST', '/v1/requests/req_0000000000000000000001/reply', '{"values":{}}', 404, 'REQUEST_NOT_FOUND'],
    ['POST', '/v1/requests/req_0000000000000000000001/reply', '', 400, 'INVALID_REQUEST'],
    ['GET', '/v1/requests/req_0000000000000000000001/reply', undefined, 405, 'METHOD_NOT_ALLOWED'],
    ['GET', '/v1/runs/run_000000000000000000000', undefined, 404, 'RUN_NOT_FOUND'],
    ['GET', '/v1/runs/%E0%A4%A/events', undefined, 404, 'RUN_NOT_FOUND'],
    ['GET', '/v1/runs?status=done', undefined, 400, 'INVALID_REQUEST'],
    ['GET', "/v1/runs?cursor=' OR 1=1", undefined, 400, 'INVALID_REQUEST'],
    ['GET', '/v1/runs?limit=0', undefined, 400, 'INVALID_REQUEST'],
    ['GET', '/v2', undefined, 404, 'NOT_FOUND'],
  ])('%s %s is refused with a code and a hint: case %#', async (method, path, body, status, code) => {
    expect(await api.send(method, path, body)).toMatchObject({ status, body: { code, hints: [expect.any(String)] } });
  });

  test('a body just within the limits is taken, as is one with a byte-order mark or odd keys', async () => {
    for (const body of [nested(64), sized(MIB), '\uFEFF{}', '']) {
      expect((await api.post(START, body)).body.status).toBe('completed');
    }
    const odd = '{"__proto__":{"a":1},"constructor":"x","text":"\\ud800\\u0000"}';
    expect(JSON.stringify((await api.run((await api.post(START, `{"input":${odd}}`)).body)).output)).toBe(odd);
  });

  test('a run that has ended cannot be cancelled', async () => {
    expect((await api.post(`/v1/runs/${(await started('echo')).id}/cancel`)).body.code).toBe('RUN_ENDED');
  });
});
