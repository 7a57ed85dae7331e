import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { Miniflare } from 'miniflare';
import { onTestFinished } from 'vitest';
import { hashToken } from '../../src/format/hash.ts';
import { COMPATIBILITY_DATE } from '../../src/format/local.ts';
import { apiAt, outsideService } from './http.js';
import { projectOf, ROOT, scratchFolder } from './project.js';

const ADMIN = ['read', 'start', 'reply', 'approve', 'operate'];

/** Each principal's token is its name. `root` may do everything. */
function withTokens(project, partitions) {
  const { settings } = project;
  const principals = Object.entries({ ...settings.principals, root: { roles: ['everything'] } });
  return {
    ...project,
    settings: {
      partitions,
      ...settings,
      roles: { ...settings.roles, everything: ADMIN },
      principals: Object.fromEntries(
        principals.map(([name, principal]) => [name, { ...principal, tokens: [hashToken(name)] }]),
      ),
    },
  };
}

/** The built Worker as Cloudflare would run it, with a way for tests to reach inside its objects. */
export async function deploy(files, { env = {}, partitions = 1, now, keep = false } = {}) {
  const state = scratchFolder();
  let clockOffset = now === undefined ? 0 : Date.parse(now) - Date.now();
  const optionsFor = (projectFiles, bindings) => ({
    cf: false,
    host: '127.0.0.1',
    compatibilityDate: COMPATIBILITY_DATE,
    modulesRoot: '/',
    modules: [
      {
        type: 'ESModule',
        path: '/index.js',
        contents: readFileSync(join(ROOT, 'test/support/probed-worker.js'), 'utf8'),
      },
      { type: 'ESModule', path: '/runtime.js', contents: readFileSync(join(ROOT, 'dist/runtime.js'), 'utf8') },
      {
        type: 'ESModule',
        path: '/setup.js',
        contents: `export default ${JSON.stringify({ project: withTokens(projectOf(projectFiles), partitions), clockOffset })}`,
      },
    ],
    bindings,
    durableObjects: { PARTITIONS: { className: 'Partition', useSQLite: true } },
    durableObjectsPersist: state,
    handleRuntimeStdio: (...streams) => {
      for (const stream of streams) stream.on('data', (text) => worker.log.push(String(text)));
    },
  });

  const worker = { log: [], state };
  const miniflare = new Miniflare(optionsFor(files, env));
  const origin = async () => (await miniflare.ready).origin;
  const probe = async (name, ...args) => {
    const response = await fetch(`${worker.url}/_probe`, { method: 'POST', body: JSON.stringify({ name, args }) });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  };
  const close = async () => {
    await miniflare.dispose();
    rmSync(state, { recursive: true, force: true });
  };
  if (!keep) onTestFinished(close);
  const as = (name) => apiAt(() => worker.url, name === undefined ? {} : { authorization: `Bearer ${name}` });

  return Object.assign(worker, {
    url: await origin(),
    api: as('root'),
    as,
    close,
    /** A new process on the same store. */
    async redeploy(newFiles = files, newEnv = env) {
      await miniflare.setOptions(optionsFor(newFiles, newEnv));
      worker.url = await origin();
    },
    async setClock(time) {
      clockOffset = Date.parse(time) - Date.now();
      await probe('setClock', clockOffset);
    },
    cronTrigger: () => probe('cronTrigger'),
    // These reach the first partition.
    sql: (statement, ...values) => probe('sql', statement, ...values),
    alarm: () => probe('fireAlarm'),
    alarmTime: () => probe('alarmTime'),
    commits: () => probe('commits'),
    evict: () => probe('evict'),
    evictCourier: (number) => probe('evict', `courier-0-${number}`),
    command: async (name, args) => JSON.parse(await probe('command', JSON.stringify({ index: 0, name, args }))),
  });
}

/** An outside service that is closed when the test ends. */
export async function service(respond) {
  const started = await outsideService(respond);
  onTestFinished(started.close);
  return started;
}
