import { EventEmitter } from 'node:events';
import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { Writable } from 'node:stream';
import { compileFunction } from 'node:vm';
import { onTestFinished, vi } from 'vitest';
import { BIN, plainEnv, withJson, workspace } from './cli.js';
import { ROOT } from './files.js';
import { eventually } from './http.js';

const BUNDLE = join(ROOT, 'dist/cli.cjs');
const requireBeside = createRequire(BUNDLE);
const runBundle = compileFunction(readFileSync(BUNDLE, 'utf8'), ['require', '__filename', 'process'], {
  filename: BUNDLE,
});

/** Runs the built CLI from its first line, so that no command sees what another left in a module. */
function start(args, env) {
  const result = { stdout: '', stderr: '', code: undefined };
  const stream = (name) =>
    new Writable({
      write(chunk, _encoding, done) {
        result[name] += chunk;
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
  result.stop = () => own.emit('SIGTERM');
  result.done = new Promise((resolve) => {
    Object.defineProperty(own, 'exitCode', { set: (code) => resolve(Object.assign(result, { code })) });
    runBundle((name) => (/^(node:)?process$/.test(name) ? own : requireBeside(name)), BUNDLE, own);
  });
  return result;
}

/**
 * A `workspace` whose `cli`, `json`, `paste` and `dev` run the CLI in the test's own process, which spares each the
 * start of Node. Its other members still start processes. Not for tests of signals, standard input, code actions or
 * how a process ends, and only one to a test, as the working folder is the process's.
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
  const started = (args, { env } = {}) => start(args, plainEnv({ ...space.env, ...env }));
  const cli = (args, options) => started(args, options).done;
  return {
    ...space,
    cli,
    json: withJson(cli),
    /** Has a real shell read a line that is one `holdpoint` command, and runs the words that it made of it. */
    async paste(line) {
      const { stdout } = await space.sh(`holdpoint() { printf '%s\\0' "$@"; }\n${line}`);
      return cli(stdout.split('\0').slice(0, -1));
    },
    /** Keeps one runtime up for the rest of the test, and gives its URL. */
    async dev() {
      const dev = started(['dev', '--port', '0']);
      onTestFinished(async () => {
        dev.stop();
        await dev.done;
      });
      await eventually(() => dev.code !== undefined || dev.stdout.includes('serving on'));
      if (dev.code !== undefined) throw new Error(dev.stdout + dev.stderr);
      return /serving on (http:[^\s"\\]+)/.exec(dev.stdout)[1];
    },
  };
}
