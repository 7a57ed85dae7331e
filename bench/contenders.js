// Each contender starts its server, and gives the workloads as functions that check their own results.
import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { createInterface } from 'node:readline';
import { poster } from './load.js';

const CLI = 'bin/holdpoint.js';

async function firstLine(child, input) {
  const exited = once(child, 'exit').then(() => undefined);
  const line = await Promise.race([once(createInterface({ input }), 'line'), exited]);
  assert(line, 'the server did not start');
  return { line: JSON.parse(line[0]), stop: () => child.kill() && exited };
}

export async function floor(folder, echoUrl) {
  const store = join(folder, 'floor');
  mkdirSync(store);
  const args = ['serve', 'bench/floor.capnp', `--directory-path=store=${store}`, '--control-fd=3'];
  const child = spawn(createRequire(import.meta.url)('workerd').default, args, {
    stdio: ['ignore', 'ignore', 'ignore', 'pipe'],
  });
  const { line, stop } = await firstLine(child, child.stdio[3]);
  const post = poster(line.port);
  return {
    stop,
    async cycle() {
      const { id } = await post('/start', { n: 1 });
      assert.equal((await post('/reply', { id, more: 2 })).output.n, 7);
    },
    chain: async (steps) => assert.equal((await post('/chain', { steps, url: echoUrl })).output.n, steps),
  };
}

export async function holdpoint(folder, echoUrl, { directCalls } = {}) {
  const dir = join(folder, 'project');
  cpSync('bench/project', dir, { recursive: true });
  if (directCalls !== undefined) {
    const file = join(dir, 'holdpoint.yaml');
    writeFileSync(file, readFileSync(file, 'utf8').replace('policy: {', `policy: { direct_calls: ${directCalls},`));
  }
  const made = execFileSync(process.execPath, [CLI, 'token', 'bench', '--role', 'client', '--dir', dir, '--json'], {
    encoding: 'utf8',
  });
  const { token } = JSON.parse(made.trim().split('\n').at(-1)).result;
  const args = [CLI, 'serve', '--dir', dir, '--state', join(folder, 'state'), '--port', '0', '--json'];
  const child = spawn(process.execPath, args, {
    env: { ...process.env, HOLDPOINT_VAR_ECHO_URL: echoUrl },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  const { line, stop } = await firstLine(child, child.stdout);
  const post = poster(new URL(line.url).port, { authorization: `Bearer ${token}` });
  return {
    stop,
    post,
    get: poster(new URL(line.url).port, { authorization: `Bearer ${token}` }, 'GET'),
    async cycle() {
      const { requests } = await post('/v1/pipelines/cycle/runs', { input: { n: 1 } });
      assert.equal((await post(`/v1/requests/${requests[0].id}/reply`, { values: { more: 2 } })).output.n, 7);
    },
    chain: async (steps) =>
      assert.equal((await post('/v1/pipelines/chain/runs?wait=60', { input: { steps } })).output.n, steps),
  };
}
