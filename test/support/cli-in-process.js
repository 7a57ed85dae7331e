import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { compileFunction } from 'node:vm';
import { onTestFinished, vi } from 'vitest';
import { BIN, plainEnv, withJson, workspace } from './cli.js';
import { ROOT } from './files.js';

const BUNDLE = join(ROOT, 'dist/cli.cjs');
const requireBeside = createRequire(BUNDLE);
const runBundle = compileFunction(readFileSync(BUNDLE, 'utf8'), ['require', '__filename', 'process'], {
  filename: BUNDLE,
});

/** Runs the built CLI from its first line, so that no command sees what another left in a module. */
function command(args, env) {
  const printed = { stdout: '', stderr: '' };
  const stream = (name) =>
    new Writable({
      write(chunk, _encoding, done) {
        printed[name] += chunk;
        done();
      },
    });
  const { cwd, execPath, kill, pid, platform, versions } = process;
  const own = Object.assign(
    new EventEmitter(),
    { cwd, execPath, kill, pid, platform, versions },
    {
      argv: [execPath, BIN, ...args],
      env,
      stdin: {},
      stdout: stream('stdout'),
      stderr: stream('stderr'),
    },
  );
  return new Promise((resolve) => {
    Object.defineProperty(own, 'exitCode', { set: (code) => resolve({ ...printed, code }) });
    runBundle((name) => (/^(node:)?process$/.test(name) ? own : requireBeside(name)), BUNDLE, own);
  });
}

/**
 * A `workspace` whose `cli` and `json` run in the test's own process, which spares each the start of Node. Its other
 * members still start processes. Not for tests of signals, standard input, code actions or how a process ends, and
 * only one to a test, as the working folder is the process's.
 */
export function inProcessWorkspace(files, sharedEnv) {
  const space = workspace(files, sharedEnv);
  process.chdir(space.cwd);
  // `os.tmpdir()` reads the real environment.
  vi.stubEnv('TMPDIR', space.env.TMPDIR);
  onTestFinished(() => {
    process.chdir(ROOT);
    vi.unstubAllEnvs();
  });
  const cli = (args, { env } = {}) => command(args, plainEnv({ ...space.env, ...env }));
  return { ...space, cli, json: withJson(cli) };
}
