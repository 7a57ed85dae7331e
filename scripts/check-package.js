// Installs the package as a user would, from a tarball and from a git URL, and uses it on the Node that runs this.
// It needs the npm registry, so it is no part of `npm test`. The git URL gives the last commit, not the working tree.
import assert from 'node:assert/strict';
import { spawn, spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { createInterface } from 'node:readline';
import { pathToFileURL } from 'node:url';

const STEP_MS = 600_000;
const WRANGLER = process.versions.node.startsWith('20.') ? 'wrangler@4.86' : 'wrangler';

// `npm run` adds this repository's programs to the PATH, where they could stand in for ones that the package lacks.
const paths = process.env.PATH.split(delimiter).filter((path) => !path.includes('node_modules'));
const inherited = Object.entries(process.env).filter(
  ([name]) => !/^(HOLDPOINT_|CLOUDFLARE_|npm_(?!config_)|npm_config_local_prefix)/.test(name),
);
const env = { ...Object.fromEntries(inherited), PATH: [dirname(process.execPath), ...paths].join(delimiter) };

function run(cwd, command, ...args) {
  const { status, stdout, stderr, error } = spawnSync(command, args, { cwd, env, encoding: 'utf8', timeout: STEP_MS });
  assert.equal(status, 0, `${[command, ...args].join(' ')} failed:\n${error ?? stdout + stderr}`);
  return stdout;
}

const lastLine = (text) => text.trimEnd().split('\n').at(-1);

async function served(url) {
  const response = await fetch(url, { headers: { accept: 'text/html, */*' } });
  assert.equal(response.status, 200, String(url));
  return { type: response.headers.get('content-type'), text: await response.text() };
}

/** The page, and every script and style that it leads to. */
async function checkConsole(url) {
  const page = await served(url);
  const links = [...page.text.matchAll(/(?:src|href)="([^"]+\.(?:js|css))"/g)];
  const assets = new Set(links.map(([, path]) => new URL(path, url).href));
  for (const kind of ['.js', '.css'])
    assert(
      [...assets].some((asset) => asset.endsWith(kind)),
      `no ${kind} in the page`,
    );
  for (const asset of assets) {
    const { type, text } = await served(asset);
    assert.match(type, asset.endsWith('.css') ? /css/ : /javascript/);
    for (const [, part] of text.matchAll(/"(\.\/[\w-]+\.js)"/g)) assets.add(new URL(part, asset).href);
  }
  assert.match((await served(`${url}/v1/pipelines`)).text, /"hello"/);
}

async function checkDev(cwd) {
  const args = ['dev', '--port', '0', '--json'];
  const dev = spawn(join(cwd, 'node_modules/.bin/holdpoint'), args, { cwd, env, stdio: ['ignore', 'pipe', 'inherit'] });
  const exited = once(dev, 'exit');
  try {
    const lines = createInterface({ input: dev.stdout });
    const [line] = await once(lines, 'line', { signal: AbortSignal.timeout(60_000) });
    await checkConsole(JSON.parse(line).url ?? assert.fail(line));
  } finally {
    dev.kill();
  }
  assert.deepEqual(await exited, [0, null]);
}

function stepsFor(cwd, source) {
  const install = (name) => run(cwd, 'npm', 'install', '--save-dev', '--no-audit', '--no-fund', name);
  const holdpoint = (...args) => JSON.parse(lastLine(run(cwd, 'npx', '--no-install', 'holdpoint', ...args, '--json')));
  const installed = (path) => readFileSync(join(cwd, 'node_modules', path), 'utf8');
  return {
    install() {
      mkdirSync(cwd);
      writeFileSync(join(cwd, 'package.json'), '{ "private": true }\n');
      install(source());
      assert.match(installed('holdpoint/dist/THIRD-PARTY-NOTICES.txt'), /^hono /m);
    },
    init: () => assert(holdpoint('init').result.created.includes('wrangler.toml')),
    test: () => assert(holdpoint('test').result.passed > 0),
    'dev, with the console': () => checkDev(cwd),
    run() {
      const tone = holdpoint('run', 'hello', 'name=Ada');
      const approval = holdpoint('reply', tone.id, 'choice=warm');
      assert.equal(holdpoint('reply', approval.id, 'choice=approve').result.greeting, 'Hi, Ada!');
    },
    'deploy --dry-run'() {
      install(WRANGLER);
      assert.equal(holdpoint('deploy', '--dry-run').result.dryRun, true);
      return `Wrangler ${JSON.parse(installed('wrangler/package.json')).version}`;
    },
  };
}

const folder = mkdtempSync(join(tmpdir(), 'holdpoint-package-'));
const SOURCES = {
  tarball: () => join(folder, lastLine(run('.', 'npm', 'pack', '--silent', '--pack-destination', folder))),
  git: () => `git+${pathToFileURL('.')}#${run('.', 'git', 'rev-parse', 'HEAD').trim()}`,
};

try {
  console.log(`Node ${process.versions.node}, npm ${run('.', 'npm', '--version').trim()}`);
  for (const [name, source] of Object.entries(SOURCES)) {
    for (const [step, check] of Object.entries(stepsFor(join(folder, name), source))) {
      const remark = await check();
      console.log(`ok ${name}: ${step}${remark ? ` (${remark})` : ''}`);
    }
  }
} finally {
  rmSync(folder, { recursive: true, force: true, maxRetries: 5 });
}
