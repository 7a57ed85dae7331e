import { expect, onTestFinished, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { inProcessWorkspace } from '../support/cli-in-process.js';
import { STARTERS } from '../support/examples.js';
import { outsideService } from '../support/http.js';

const ASK = `
  nodes:
    ask: { type: follow-up, prompt: How many?, fields: { count: integer, note: { type: string, examples: ["it's  --so $HOME"] } } }`;

test('hello is driven to its end by pasting what each response offers, while secrets are unset', async () => {
  const { paste, processes } = inProcessWorkspace(STARTERS);
  const codes = [];
  let result;
  for (let line = "holdpoint run hello --state 'my state'"; line && codes.length < 6; ) {
    result = await paste(line);
    codes.push(result.code);
    line = /^ {2}(holdpoint reply .*)$/m.exec(result.stdout)?.[1];
  }
  expect(codes).toEqual([3, 3, 3, 0]);
  expect(result.stdout).toContain('"greeting": "Hi, Ada!"');
  expect(processes()).toEqual([]);
});

test('a run is started, answered, listed, shown and read, in NDJSON', async () => {
  const { json, paste, cli, dev } = inProcessWorkspace({ 'workflows/ask.yaml': ASK });
  await dev();
  const started = await json(['run', 'ask']);
  const { id, run } = started.last;
  expect(started).toMatchObject({
    code: 0,
    stderr: '',
    last: { stage: 'needs_input', success: false, missingFields: ['count', 'note'], run: { status: 'needs_input' } },
  });

  const refused = await json(['reply', id, 'count=many']);
  expect(refused).toMatchObject({ code: 1, last: { errorCode: 'INVALID_INPUT', errors: [{ field: 'count' }] } });
  const answered = await paste(`${refused.last.request.exampleCommand} --json`);
  expect(answered.stdout.trimEnd().split('\n').map(JSON.parse)).toMatchObject([
    { stage: 'progress', node: 'ask' },
    { stage: 'complete', success: true, result: { count: 1, note: "it's  --so $HOME" }, run: { id: run.id } },
  ]);

  const [late, listed, shown, logs, plainLogs] = await Promise.all([
    json(['reply', id, 'count=2']),
    json(['runs', '--status', 'completed']),
    json(['show', run.id]),
    json(['logs', run.id]),
    cli(['logs', run.id]),
  ]);
  expect([late.code, late.last.errorCode]).toEqual([1, 'REQUEST_CLOSED']);
  expect(listed.last.result).toEqual({ runs: [expect.objectContaining({ id: run.id })], cursor: null });
  expect(shown.last).toMatchObject({ stage: 'complete', run: { status: 'completed' } });
  expect(logs.last.result.events.at(-1).seq).toBe(shown.last.run.seq);
  expect(plainLogs.stdout.trimEnd().split('\n')).toHaveLength(logs.last.result.events.length);
});

test('a paused run can be cancelled while the project does not compile, and no new one starts', async () => {
  const { json, cli, write } = inProcessWorkspace({ 'workflows/ask.yaml': ASK });
  const { run } = (await json(['run', 'ask'])).last;
  write({ 'workflows/ask.yaml': 'nodes: [' });
  const [cancelled, another] = await Promise.all([json(['cancel', run.id]), json(['run', 'ask'])]);
  expect(cancelled).toMatchObject({ code: 0, last: { stage: 'complete', run: { status: 'cancelled' } } });
  expect(another.last.errorCode).toBe('COMPILE_FAILED');
  expect((await cli(['runs'])).stdout).toMatch(new RegExp(`^RUN .*\n${run.id} +ask +cancelled .*\n$`));
});

test('values are typed by their fields, and pairs win over the input file', async () => {
  const { json } = workspace({
    'workflows/echo.yaml': `
      input: { zip: string, n: number, yes: boolean, tags: array, any: {}, text: string, piped: integer }
      nodes:
        done: { type: end, output: "\${{ input }}" }`,
  });
  const pairs = ['zip=1234', 'n=2.5', 'yes=true', 'tags=["a"]', 'any=1.10', 'text=a=b'];
  const { last } = await json(['run', 'echo', ...pairs, '--input', '-'], { stdin: '{"piped": 7, "n": 1}' });
  expect(last.result).toEqual({ zip: '1234', n: 2.5, yes: true, tags: ['a'], any: '1.10', text: 'a=b', piped: 7 });
});

test('a run that fails exits 1, and one that waits for a distant retry is `waiting`', async () => {
  const service = await outsideService(() => ({ status: 503 }));
  onTestFinished(service.close);
  const { json, cli } = inProcessWorkspace({
    'workflows/bad.yaml': 'nodes: { stop: { type: end, error: No luck. } }',
    'workflows/slow.yaml': `nodes: { call: { type: action, uses: http, with: { url: "${service.url}" }, retry: { attempts: 2, backoff: 1h, max_backoff: 2h } } }`,
  });
  const [failed, plain, waiting] = await Promise.all([
    json(['run', 'bad']),
    cli(['run', 'bad']),
    json(['run', 'slow']),
  ]);
  expect(failed).toMatchObject({ code: 1, last: { stage: 'error', error: 'No luck.', run: { status: 'failed' } } });
  expect(plain).toMatchObject({ code: 1, stderr: expect.stringContaining('No luck.') });
  expect(waiting).toMatchObject({ code: 0, last: { stage: 'waiting', success: false, run: { status: 'waiting' } } });
});

test('secrets and vars come from .dev.vars, the environment wins, and no secret reaches the state folder', async () => {
  const service = await outsideService();
  onTestFinished(service.close);
  const { cli, sh } = inProcessWorkspace({
    '.dev.vars': `KEY="from-the-file"\nHOLDPOINT_VAR_BASE=${service.url}\n`,
    'workflows/holdpoint.yaml': 'vars: { BASE: "http://127.0.0.1:1", SIZE: 1 }\nsecrets: [KEY]\n',
    'workflows/call.yaml': `
      nodes:
        call:
          type: action
          uses: http
          with: { url: "\${{ vars.BASE }}/\${{ vars.SIZE + 1 }}", headers: { x-key: "\${{ secrets.KEY }}" } }`,
  });
  await cli(['run', 'call']);
  await cli(['run', 'call'], { env: { KEY: 'from-the-shell', HOLDPOINT_VAR_SIZE: '41' } });
  expect(service.calls.map(({ url, headers }) => [url, headers['x-key']])).toEqual([
    ['/2', 'from-the-file'],
    ['/42', 'from-the-shell'],
  ]);
  expect(await sh('grep -rlE "from-the-(file|shell)" .holdpoint')).toMatchObject({ code: 1, stdout: '' });
});

test('a changed `partitions` is refused, and the store is as it was', async () => {
  const { json, write } = inProcessWorkspace({ 'workflows/ask.yaml': ASK });
  const { run } = (await json(['run', 'ask'])).last;
  write({ 'workflows/holdpoint.yaml': 'partitions: 4\n' });
  expect(await json(['run', 'ask'])).toMatchObject({ code: 1, last: { errorCode: 'STORE_MISMATCH' } });
  write({ 'workflows/holdpoint.yaml': 'partitions: 1\n' });
  expect((await json(['runs'])).last.result.runs).toEqual([run]);
});
