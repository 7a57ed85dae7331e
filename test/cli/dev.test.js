import { expect, onTestFinished, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { inProcessWorkspace } from '../support/cli-in-process.js';
import { STARTERS } from '../support/examples.js';
import { apiAt, eventually, outsideService } from '../support/http.js';

const saying = (word) => ({ 'workflows/say.yaml': `nodes: { done: { type: end, output: ${word} } }` });

test('hello is driven to its end by pasting the curl commands that dev and its responses offer', async () => {
  const { server, sh } = workspace(STARTERS);
  const dev = await server(['dev']);
  const statuses = [];
  let run;
  for (let line = /curl .*/.exec(dev.stdout)[0]; line && statuses.length < 6; line = run.requests[0]?.exampleCurl) {
    run = JSON.parse((await sh(line)).stdout);
    statuses.push(run.status);
  }
  expect(statuses).toEqual(['needs_input', 'needs_input', 'needs_input', 'completed']);
  expect(run.output).toEqual({ greeting: 'Hi, Ada!', approved_by: ['dev'] });
  expect(dev.stderr).toContain('SHOP_TOKEN');
});

test('a command offered through --url or HOLDPOINT_URL leads back to that server from any folder', async () => {
  const { url } = await workspace(STARTERS).server(['dev']);
  const { json, paste } = inProcessWorkspace();
  const { last } = await json(['run', 'hello', 'name=Bo', '--as', 'ben'], { env: { HOLDPOINT_URL: url } });
  expect(last.exampleCommand).toBe(`holdpoint reply ${last.id} choice=warm --url ${url} --as ben`);
  expect(await paste(last.exampleCommand)).toMatchObject({ code: 3, stdout: expect.stringContaining('tone: ') });
  expect(await apiAt(url).run(last.run)).toMatchObject({ startedBy: 'ben', requests: [{ node: 'review' }] });
});

test('dev reloads on save, and serves the last good build while a file is broken', async () => {
  const { server, write, json } = inProcessWorkspace(saying('one'));
  const dev = await server(['dev']);
  const said = async () => (await apiAt(dev.url).start('say')).body.output;
  write(saying('two'));
  await eventually(() => dev.stdout.includes('Reloaded.'));
  expect(await said()).toBe('two');

  write(saying('['));
  await eventually(() => dev.stderr.includes('Still serving the last good build.'));
  expect(dev.stderr).toContain('workflows/say.yaml:');
  expect((await json(['run', 'say'])).lines).toMatchObject([
    { message: expect.stringContaining('last good build') },
    { stage: 'progress' },
    { result: 'two' },
  ]);

  write(saying('three'));
  expect((await json(['run', 'say'])).last.result).toBe('three');
  expect(await said()).toBe('three');
});

test('dev starts a killed workerd again on its port, and commands go through it', async () => {
  const { server, processes, json } = inProcessWorkspace(saying('one'));
  const dev = await server(['dev']);
  process.kill(processes().find(({ kind }) => kind === 'workerd').pid, 'SIGKILL');
  const { last } = await json(['run', 'say']);
  expect(await apiAt(dev.url).run(last.run)).toMatchObject({ output: 'one' });
  expect(dev.stderr).toContain('is being started again');
  expect(processes()).toHaveLength(2);
});

test('a server that starts on a frozen or half-restored store warns of each', async () => {
  const { server } = workspace(saying('one'));
  const dev = await server(['dev']);
  await apiAt(dev.url).post('/v1/freeze');
  await apiAt(dev.url).post('/v1/restore/begin', { backup: 'f'.repeat(64), storeVersion: 5 });
  dev.child.kill('SIGTERM');
  expect((await dev.done).stderr).not.toMatch(/frozen|restore/);
  const serve = await server(['serve']);
  serve.child.kill('SIGTERM');
  expect((await serve.done).stderr).toMatch(/is frozen.*restore here is not complete/s);
});

test('a second dev is refused the same state, and a port that is taken', async () => {
  const { server, json } = inProcessWorkspace(saying('one'));
  const taken = await outsideService();
  onTestFinished(taken.close);
  const { url } = await server(['dev']);
  const [state, port] = await Promise.all([
    json(['dev', '--port', '0']),
    json(['dev', '--state', 'other', '--port', new URL(taken.url).port]),
  ]);
  expect(state).toMatchObject({ code: 1, last: { errorCode: 'STATE_IN_USE', error: expect.stringContaining(url) } });
  expect(port).toMatchObject({ code: 1, last: { errorCode: 'PORT_IN_USE' } });
});
