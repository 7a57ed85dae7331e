import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcessWorkspace } from '../support/cli-in-process.js';
import { ran, scriptedRunner } from '../support/jobs.js';
import { deploy } from '../support/worker.js';

async function finishedRun(artifacts = {}) {
  const worker = await deploy({
    'holdpoint.yaml': `
      roles: { coder: [read, start, run_code] }
      principals: { ana: { roles: [coder] }, bot: {} }
      repositories: { app: { url: /srv/app, runners: [bot] } }`,
    'make.yaml': 'sandbox: { repository: app }\nnodes: { a: { type: action, uses: shell, with: { run: make } } }',
  });
  const bot = scriptedRunner(worker);
  const { body: run } = await worker.as('ana').start('make', {}, '?wait=0');
  const job = await bot.claim(5);
  const evidence = await Promise.all(Object.entries(artifacts).map(([kind, body]) => bot.upload(job, kind, body)));
  await bot.finish(job, { output: ran(), evidence });
  return { bot, run, evidence, space: inProcessWorkspace({}, { HOLDPOINT_URL: worker.url, HOLDPOINT_TOKEN: 'ana' }) };
}

test('`evidence` lists, prints inertly, and saves exact bytes', async () => {
  const binary = Buffer.from([0, 255, 13, 10]);
  const { run, evidence, space } = await finishedRun({ diff: '+a\x1b[2Jb\n', artifact: binary });
  const cli = (...words) => space.cli(['evidence', run.id, ...words]);
  const short = evidence[1].hash.slice(0, 12);
  const [list, diff, raw, missing] = await Promise.all([
    cli(),
    cli('diff'),
    cli('artifact'),
    cli('dif'),
    cli(short, '--output', 'saved'),
  ]);
  expect(list.stdout).toMatch(new RegExp(`${short} +artifact +4 +a `));
  expect(diff.stdout).toMatch(/^\+a[ -~]+\[2Jb\n$/);
  expect(raw).toMatchObject({ code: 2, stderr: expect.stringContaining('--output') });
  expect(missing).toMatchObject({ code: 1, stderr: expect.stringMatching(/EVIDENCE_NOT_FOUND[\s\S]*diff/) });
  expect(readFileSync(join(space.cwd, 'saved'))).toEqual(binary);
});

test('`sandbox` has a runner do each action, and fails as its command does', async () => {
  const { bot, run, space } = await finishedRun();
  const use = async (words, output) => {
    const done = space.cli(['sandbox', run.id, ...words]);
    const job = await bot.claim(30);
    await bot.finish(job, { output });
    return { ...(await done), job };
  };
  expect(await use(['ls'], { entries: [{ name: 'a', type: 'file', bytes: 2 }], truncated: false })).toMatchObject({
    job: { task: { type: 'list', path: '.' } },
    stdout: 'file  2  a\n',
  });
  expect(await use(['cat', 'a'], { bytes: 2, text: 'x\n', truncated: false })).toMatchObject({
    code: 0,
    stdout: 'x\n',
  });
  const words = ['exec', '--timeout', '5s', '--', 'grep', '--json', 'a b'];
  expect(await use(words, ran({ exit_code: 4, stdout: 'out\n', stderr: 'err\n' }))).toMatchObject({
    job: { timeoutMs: 5_000, task: { run: "grep --json 'a b'" } },
    code: 1,
    stdout: 'out\n',
    stderr: expect.stringMatching(/^err\n.*exited with 4/),
  });
  expect(await use(['clean'], {})).toMatchObject({ code: 0, job: { task: { type: 'clean' } } });
  expect((await space.cli(['sandbox', run.id, 'cat'])).code).toBe(2);
});
