import { Validator } from '@cfworker/json-schema';
import { expect, test, vi } from 'vitest';
import { openApiDocument } from '../../src/format/openapi.ts';
import { createApp } from '../../src/server/app.ts';
import { read } from '../docs/pages.js';
import { readFolder } from '../support/project.js';
import { deploy, service } from '../support/worker.js';

vi.mock('cloudflare:workers', () => ({ DurableObject: class {} }));

/** Pages for people, JSON-RPC, and the CLI's private line to its runtime. */
const NOT_THE_JSON_API = /^\/(links|requests|sign-in|sign-out|mcp|_local)(\/|$)/;

const document = openApiDocument();
const OPERATIONS = Object.entries(document.paths).flatMap(([path, methods]) =>
  Object.keys(methods).map((method) => `${method.toUpperCase()} ${path}`),
);

/** The document allows further keys, for the sake of later releases. This release must send none. */
const closed = JSON.parse(JSON.stringify(document), (key, value) =>
  key !== 'properties' && value?.type === 'object' && value.properties
    ? { additionalProperties: false, ...value }
    : value,
);

test('the document describes exactly the JSON routes of the app', () => {
  const routes = createApp()
    .routes.filter(({ method, path }) => method !== 'ALL' && !NOT_THE_JSON_API.test(path))
    .map(({ method, path }) => `${method} ${path.replace(/:(\w+)(\{[^}]*\})?/g, '{$1}')}`);
  expect(new Set(OPERATIONS)).toEqual(new Set(routes));
});

test('every reference in the document leads somewhere', () => {
  const references = [...JSON.stringify(document).matchAll(/"\$ref":"([^"]*)"/g)].map(([, reference]) => reference);
  const target = (reference) => reference.split('/').reduce((at, name) => at?.[name], { '#': document });
  expect(references.filter((reference) => target(reference) === undefined)).toEqual([]);
});

test('real responses of every route are as the document says', async () => {
  const outside = await service();
  const worker = await deploy(
    {
      ...readFolder('test/fixtures/examples'),
      'hooked.yaml': `
        triggers: { poke: { type: webhook, verify: token }, yearly: { type: cron, schedule: '0 0 1 1 *' } }
        nodes:
          tell:
            type: action
            uses: http
            with: { method: POST, url: "${outside.url}", body: { url: "\${{ callback('ask') }}" } }
            next: ask
          ask: { type: follow-up, prompt: Well?, fields: { word: string } }`,
    },
    { env: { HOLDPOINT_SECRET: 's'.repeat(32) } },
  );
  const tried = new Set();
  const check = async (operation, values = [], { body, headers, status = 200 } = {}) => {
    const [method, path] = operation.split(' ');
    const filled = path.replace(/\{\w+\}/g, () => values.shift());
    const response = await worker.api.send(method, filled, body, headers);
    expect(response.status, JSON.stringify(response.body)).toBe(status);
    const described = closed.paths[path][method.toLowerCase()].responses[status] ?? closed.components.responses.Problem;
    const { schema } = described.content[response.headers.get('content-type').split(';')[0]];
    const validator = new Validator({ ...schema, components: closed.components }, '2020-12');
    expect(validator.validate(response.body).errors, operation).toEqual([]);
    tried.add(operation);
    return response.body;
  };

  const start = (name, options) => check('POST /v1/pipelines/{name}/runs', [name], { status: 201, ...options });
  const reply = ({ requests: [{ id }] }, values, status) =>
    check('POST /v1/requests/{id}/reply', [id], { body: { values }, status });
  const run = await start('new_app', { headers: { 'idempotency-key': 'a' } });
  await start('new_app', { headers: { 'idempotency-key': 'a' }, status: 200 });
  await reply(run, { platform: 'web' }, 422);
  await reply(await reply(run, { platform: 'ios', name: 'Ab', package: 'a.b', organization: 'A' }), {
    choice: 'store',
  });
  await check('GET /v1/requests/{id}', [run.requests[0].id]);
  await check('GET /v1/runs/{id}', [run.id]);
  await check('GET /v1/runs/{id}', ['nothing'], { status: 404 });
  for (const name of ['new_app', 'refund', 'triage']) await check('GET /v1/pipelines/{name}', [name]);
  for (const operation of OPERATIONS.filter((each) => /^GET [^{]*$/.test(each))) await check(operation);
  await check('POST /v1/runs/{id}/messages', [run.id], { body: { text: 'Hello.' } });
  for (const operation of ['pause', 'resume', 'cancel']) await check(`POST /v1/runs/{id}/${operation}`, [run.id]);
  await check('POST /v1/runs/{id}/retry', [run.id], { status: 409 });
  await check('POST /v1/runs/{id}/fork', [run.id], { body: { from: 'channel' }, status: 201 });
  await check('GET /v1/runs/{id}/events', [run.id]);
  await check('GET /v1/runs/{id}/events', [run.id], { headers: { accept: 'text/event-stream' } });
  await start('hooked');
  await check('POST /callbacks/{token}', [JSON.parse(outside.calls[0].text).url.split('/').at(-1)], {
    body: { word: 'yes' },
  });
  await check('POST /hooks/{pipeline}/{trigger}', ['hooked', 'poke'], { body: {} });
  const [{ id }] = (await check('GET /v1/trigger-events')).events;
  await check('GET /v1/trigger-events/{id}', [id]);
  await check('POST /v1/trigger-events/{id}/replay', [id]);
  await check('POST /v1/pipelines/{name}/triggers/{trigger}/backfill', ['hooked', 'yearly'], {
    body: { from: '2020-01-01T00:00:00Z', to: '2020-01-02T00:00:00Z' },
  });
  expect(tried).toEqual(new Set(OPERATIONS));

  expect((await worker.api.get('/openapi.json')).body).toEqual(JSON.parse(read('schemas/openapi.json')));
  expect((await worker.as().get('/openapi.json')).status).toBe(401);
});
