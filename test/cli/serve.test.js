import { createServer } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { inProcessWorkspace } from '../support/cli-in-process.js';
import { apiAt, outsideService } from '../support/http.js';

async function served(files, settings = '') {
  const space = inProcessWorkspace({
    ...files,
    'workflows/holdpoint.yaml': `roles: { ops: [read, start, reply] }\n${settings}`,
  });
  const token = (await space.cli(['token', 'ana', '--role', 'ops'])).stdout.trim();
  const serve = await space.server(['serve', '--json']);
  return { ...space, token, serve, api: apiAt(serve.url, { authorization: `Bearer ${token}` }) };
}

test('serve lets in the holder of a token and nobody else, and the token is stored nowhere', async () => {
  const { serve, token, json, sh } = await served({
    'workflows/ask.yaml': 'nodes: { ask: { type: follow-up, prompt: Well?, fields: { n: integer } } }',
  });
  const env = { HOLDPOINT_TOKEN: token };
  expect((await apiAt(serve.url).get('/v1/runs')).status).toBe(401);
  const editing = await apiAt(serve.url, { authorization: `Bearer ${token}` }).get('/v1/editor/file?path=ask.yaml');
  expect(editing.body.code).toBe('NOT_FOUND');
  const [without, started] = await Promise.all([
    json(['run', 'ask']),
    json(['run', 'ask', '--url', serve.url], { env }),
  ]);
  expect(without).toMatchObject({ code: 1, last: { errorCode: 'UNAUTHENTICATED' } });
  expect(started.last.run.startedBy).toBe('ana');
  expect((await sh(started.last.exampleCommand, { env })).code).toBe(0);

  serve.child.kill('SIGTERM');
  await serve.done;
  expect(serve.code).toBe(0);
  expect(serve.stdout.trimEnd().split('\n').map(JSON.parse)).toMatchObject([
    { stage: 'progress', url: serve.url, message: expect.stringContaining('Pipelines: ask') },
    { stage: 'progress', message: expect.stringContaining('Stopping') },
    { stage: 'complete' },
  ]);
  expect(await sh(`grep -rlF ${token} .`)).toMatchObject({ code: 1, stdout: '' });
});

test.each([
  ['refuses', '', { status: 'failed', error: { code: 'HOST_NOT_ALLOWED' } }, 0],
  ['with `allow_private` makes', 'policy: { allow_private: true }\n', { status: 'completed' }, 1],
])('serve %s a call to a loopback address', async (_, settings, run, calls) => {
  const service = await outsideService();
  onTestFinished(service.close);
  const { api } = await served(
    { 'workflows/call.yaml': `nodes: { call: { type: action, uses: http, with: { url: "${service.url}" } } }` },
    settings,
  );
  expect((await api.start('call')).body).toMatchObject(run);
  expect(service.calls).toHaveLength(calls);
});

test('a server that is not Holdpoint, or is gone, gives an error that says so', async () => {
  const service = await outsideService(() => ({ body: '<html>' }));
  const { json } = workspace();
  expect((await json(['runs', '--url', service.url])).last.errorCode).toBe('UNEXPECTED_RESPONSE');
  await service.close();
  expect((await json(['runs', '--url', service.url])).last.errorCode).toBe('UNREACHABLE');
});

test('a server that hangs up at once is reported as unreachable', async () => {
  const server = createServer((socket) => socket.resume().end());
  await new Promise((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close());
  const { code, last } = await workspace().json(['runs', '--url', `http://127.0.0.1:${server.address().port}`]);
  expect([code, last.errorCode]).toEqual([1, 'UNREACHABLE']);
});
