import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join, resolve } from 'node:path';
import { gzipSync } from 'node:zlib';
import { median, shown } from './load.js';

const ROUNDS = 9;

const config = (script) => `using Workerd = import "/workerd/workerd.capnp";
const config :Workerd.Config = (
  services = [(name = "main", worker = (modules = [(name = "index.js", esModule = embed "${script}")], compatibilityDate = "2026-10-01"))],
  sockets = [(name = "http", address = "127.0.0.1:0", http = (), service = "main")],
);`;

/** workerd listens only once it has compiled the Worker and run its top level. */
async function startMs(folder, script) {
  const file = join(folder, `${script}.capnp`);
  writeFileSync(file, config(script));
  const child = spawn(createRequire(import.meta.url)('workerd').default, ['serve', file, '--control-fd=3'], {
    stdio: ['ignore', 'ignore', 'inherit', 'pipe'],
  });
  const exited = once(child, 'exit');
  assert(await Promise.race([once(child.stdio[3], 'data'), exited.then(() => false)]), 'the Worker did not start');
  const ns = Number.parseInt(readFileSync(`/proc/${child.pid}/schedstat`, 'utf8'), 10);
  child.kill();
  await exited;
  return ns / 1e6;
}

/** The two figures for which Cloudflare refuses an upload, for the starter project as Wrangler bundles it. */
export async function worker(parent) {
  const folder = resolve(parent, 'worker');
  mkdirSync(folder);
  execFileSync(process.execPath, ['node_modules/wrangler/bin/wrangler.js', 'deploy', '--dry-run', '--outdir', folder], {
    env: { ...process.env, WRANGLER_HIDE_BANNER: 'true', WRANGLER_SEND_METRICS: 'false' },
  });
  writeFileSync(join(folder, 'empty.js'), 'export default { fetch() {} };');
  const times = [];
  for (let round = 0; round < ROUNDS; round++) {
    times.push((await startMs(folder, 'index.js')) - (await startMs(folder, 'empty.js')));
  }
  const code = readFileSync(join(folder, 'index.js'));
  console.log('| The Worker | |\n| --- | --- |');
  console.log(`| Size, kB | ${shown(code.length / 1000)} |\n| Gzipped, kB | ${shown(gzipSync(code).length / 1000)} |`);
  console.log(`| Start-up, ms of CPU | ${shown(median(times))} |`);
}
