import { execFileSync } from 'node:child_process';
import { mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { blocks } from '../docs/pages.js';
import { launch, plainEnv } from '../support/cli.js';
import { mcpIn } from '../support/mcp.js';
import { ROOT, readFolder, scratchFolder, writeFiles } from '../support/project.js';
import { deploy } from '../support/worker.js';

const cwd = scratchFolder();
const env = {
  npm_config_offline: 'true',
  npm_config_update_notifier: 'false',
};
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

test('the packed package has the licence of each library that it bundles', () => {
  const namesIn = (folder, files, pattern) =>
    readdirSync(join(ROOT, folder), { recursive: true })
      .filter((name) => files.test(name))
      .flatMap((name) => [...readFileSync(join(ROOT, folder, name), 'utf8').matchAll(pattern)])
      .map(([, name]) => name);
  const { devDependencies } = JSON.parse(readFileSync(join(ROOT, 'package.json'), 'utf8'));
  const imported = namesIn('src', /\.tsx?$/, /^import (?!type).* from '((?:@[^/]+\/)?[^/']+)/gm);
  const inlined = namesIn(
    'node_modules/@modelcontextprotocol/server/dist',
    /\.mjs$/,
    /^\/\/#region \S*node_modules\/((?:@[^/]+\/)?[^/]+)/gm,
  );
  const bundled = new Set([...imported.filter((name) => name in devDependencies), ...inlined]);
  const granted = readFileSync(join(cwd, 'node_modules/holdpoint/dist/THIRD-PARTY-NOTICES.txt'), 'utf8')
    .split(/\n-{80}\n\n/)
    .filter((text) => /permission|redistribution/i.test(text))
    .map((text) => text.split(' ')[0]);
  expect([...bundled]).toEqual(expect.arrayContaining(['hono', 'preact', 'ajv']));
  expect([...bundled].filter((name) => !granted.includes(name))).toEqual([]);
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

test('the lock file names no registry or path', () => {
  expect(readFileSync(join(ROOT, 'package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
