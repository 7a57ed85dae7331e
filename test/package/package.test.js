import { execFileSync } from 'node:child_process';
import { mkdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { blocks } from '../docs/pages.js';
import { launch, plainEnv } from '../support/cli.js';
import { apiAt, eventually } from '../support/http.js';
import { mcpAt, mcpIn } from '../support/mcp.js';
import { ROOT, readFolder, scratchFolder, writeFiles } from '../support/project.js';
import { deploy } from '../support/worker.js';

const cwd = scratchFolder();
const env = {
  npm_config_offline: 'true',
  npm_config_update_notifier: 'false',
  CLOUDFLARE_CF_FETCH_ENABLED: 'false',
  WRANGLER_SEND_METRICS: 'false',
  WRANGLER_HIDE_BANNER: 'true',
  XDG_CONFIG_HOME: join(cwd, '.config'),
};
const WRANGLER = join(ROOT, 'node_modules/wrangler/bin/wrangler.js');
const sh = (line) => launch('sh', ['-c', line], { cwd, env }).done;

// Laid out as `npm install` would, but with no registry: the tarball, and its dependencies beside it.
beforeAll(async () => {
  const installed = join(cwd, 'node_modules/holdpoint');
  for (const folder of [installed, join(cwd, 'node_modules/.bin')]) mkdirSync(folder, { recursive: true });
  execFileSync('npm', ['pack', '--ignore-scripts', '--silent', '--pack-destination', cwd], {
    cwd: ROOT,
    env: plainEnv(env),
  });
  execFileSync('sh', ['-c', 'tar -xzf holdpoint-*.tgz --strip-components=1 -C node_modules/holdpoint'], { cwd });
  const { bin, dependencies } = JSON.parse(readFileSync(join(installed, 'package.json'), 'utf8'));
  for (const name of Object.keys(dependencies)) {
    symlinkSync(join(ROOT, 'node_modules', name), join(cwd, 'node_modules', name));
  }
  symlinkSync(join(installed, bin.holdpoint), join(cwd, 'node_modules/.bin/holdpoint'));
  writeFiles(cwd, { 'package.json': '{}' });
  const { code, stderr } = await sh('node_modules/.bin/holdpoint init');
  if (code !== 0) throw new Error(stderr);
});
afterAll(() => rmSync(cwd, { recursive: true, force: true, maxRetries: 5 }));

test('the packed package starts a run, and offers an npx command that answers it', async () => {
  const started = await sh('npx holdpoint run hello name=Ada');
  expect(started).toMatchObject({ code: 3, stdout: expect.stringContaining('npx holdpoint reply') });
  const answered = await sh(/npx holdpoint reply .*/.exec(started.stdout)[0]);
  expect(answered).toMatchObject({ code: 3, stdout: expect.stringContaining('Hi, Ada!') });
});

test('the packed package serves MCP over stdio', async () => {
  const bin = join(cwd, 'node_modules/.bin/holdpoint');
  const mcp = await mcpIn(cwd, { bin, revision: '2025-11-25' });
  expect((await mcp.tools()).map(({ name }) => name)).toContain('start_hello');
});

test("the library exports three values, and the page's examples run on it", async () => {
  const { url } = await deploy({ 'hello.yaml': readFolder('workflows')['hello.yaml'] });
  const names = "console.log(Object.keys(await import('holdpoint')).join());";
  writeFiles(cwd, { 'example.mjs': [...blocks('docs/client.md', 'js'), names].join('\n') });
  const { stdout, stderr } = await sh(`HOLDPOINT_URL=${url} HOLDPOINT_TOKEN=root node example.mjs`);
  expect(stderr).toBe('');
  expect(stdout).toMatch(
    /Hi, Ada!.*INVALID_INPUT.*run\.started.*run\.completed\nHoldpoint,HoldpointError,defineAction\n$/s,
  );
});

test('a strict TypeScript consumer typechecks with no other package, and its mistakes do not', async () => {
  const compilerOptions = {
    strict: true,
    exactOptionalPropertyTypes: true,
    module: 'nodenext',
    types: [],
    noEmit: true,
  };
  writeFiles(cwd, {
    'tsconfig.json': JSON.stringify({ compilerOptions, files: ['consumer.mts', 'action.mts'] }),
    'action.mts': `${blocks('docs/actions.md', 'ts')[0]}
      // @ts-expect-error
      defineAction({ input: { n: 'integer' }, output: { text: 'string' }, run: ({ input }) => ({ text: input.n }) });
      // @ts-expect-error
      defineAction({ secrets: ['A'], run: ({ secrets }) => secrets.B });`,
    'consumer.mts': `
      import type { EventDocument, ProblemDocument, ReplyBody, RequestDocument, RunDocument } from 'holdpoint';
      declare const process: { env: { HOLDPOINT_URL?: string; HOLDPOINT_TOKEN?: string } };
      ${blocks('docs/client.md', 'js').join('\n')}
      export type All = [EventDocument, ProblemDocument, ReplyBody, RequestDocument, RunDocument];
      // @ts-expect-error
      (await holdpoint.get('run_1')).status === 'finished';
      // @ts-expect-error
      await holdpoint.reply('req_1', { choice: 'approve' });
      // @ts-expect-error
      await holdpoint.start('hello', { when: new Date() });`,
  });
  const checked = await launch(process.execPath, [join(ROOT, 'node_modules/typescript/bin/tsc')], { cwd, env }).done;
  expect(checked).toMatchObject({ code: 0, stdout: '' });
});

test("wrangler dev serves a new project's runs to the holder of a token", async () => {
  const token = (await sh('node_modules/.bin/holdpoint token ana --role maintainer')).stdout.trim();
  const args = [WRANGLER, 'dev', '--ip', '127.0.0.1', '--port', '0', '--inspector-port', '0'];
  const dev = launch(process.execPath, args, { cwd, env, detached: true });
  try {
    await eventually(() => dev.code !== undefined || dev.stdout.includes('Ready on'), 50_000);
    expect(dev.stdout + dev.stderr).toContain('Ready on');
    const url = /Ready on .*?(http:\/\/[\d.:]+)/.exec(dev.stdout)[1];
    expect((await apiAt(url).start('hello')).status).toBe(401);
    const api = apiAt(url, { authorization: `Bearer ${token}` });
    const { body: run } = await api.start('hello', { name: 'Ada' });
    const { body: drafted } = await api.reply(run, { choice: 'warm' });
    const { body: done } = await api.reply(drafted, { choice: 'approve' });
    expect(done.output).toEqual({ greeting: 'Hi, Ada!', approved_by: ['ana'] });
    const mcp = await mcpAt(url, { token });
    expect((await mcp.call('get_run', { runId: run.id })).body.output).toEqual(done.output);
  } finally {
    if (dev.code === undefined) process.kill(-dev.child.pid, 'SIGKILL');
    await dev.done;
  }
});

test("the repository's own wrangler.toml passes a dry run of deploy", async () => {
  const args = [WRANGLER, 'deploy', '--dry-run', '--outdir', join(cwd, 'out')];
  const { code, stdout, stderr } = await launch(process.execPath, args, { cwd: ROOT, env }).done;
  expect(code, stderr).toBe(0);
  expect(stdout).toContain('env.PARTITIONS (Partition)');
});

test('the lock file names no registry or path', () => {
  expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
