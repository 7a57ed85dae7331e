import { spawn } from 'node:child_process';
import { rmSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { eventually } from './http.js';
import { ROOT, scratchFolder, writeFiles } from './project.js';

export const BIN = join(ROOT, 'bin/holdpoint.js');

/** Nothing that would make the CLI act as if npm, a coding agent or a server setting were there. */
export function plainEnv(extra = {}) {
  return { PATH: process.env.PATH, HOME: process.env.HOME, ...extra };
}

export function launch(command, args, { cwd, env, stdin = '' }) {
  const child = spawn(command, args, { cwd, env: plainEnv(env) });
  const result = { child, stdout: '', stderr: '', code: undefined };
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      result[name] += text;
    });
  }
  if (stdin !== null) child.stdin.on('error', () => undefined).end(stdin);
  result.done = new Promise((resolve) =>
    child.on('close', (code, signal) => resolve(Object.assign(result, { code: code ?? signal }))),
  );
  return result;
}

/** A scratch working folder with `files` in it, in which the real CLI runs. It is cleared away after the test. */
export function workspace(files = {}, sharedEnv = {}) {
  const cwd = scratchFolder();
  const started = [];
  writeFiles(cwd, files);
  onTestFinished(async () => {
    for (const { child } of started) child.kill('SIGTERM');
    await Promise.all(started.map(({ done }) => done));
    rmSync(cwd, { recursive: true, force: true, maxRetries: 5 });
  });

  const start = (args, { env, stdin } = {}) => {
    const result = launch(process.execPath, [BIN, ...args], { cwd, env: { ...sharedEnv, ...env }, stdin });
    started.push(result);
    return result;
  };
  return {
    cwd,
    start,
    write: (more) => writeFiles(cwd, more),
    cli: (args, options) => start(args, options).done,
    /** Runs with --json, and adds the parsed `lines` and the `last` of them. */
    async json(args, options) {
      const result = await start([...args, '--json'], options).done;
      const lines = result.stdout
        .trimEnd()
        .split('\n')
        .map((line) => JSON.parse(line));
      return { ...result, lines, last: lines.at(-1) };
    },
    /** Starts `dev` or `serve`, and adds its `url` once it is up. */
    async server(args, options) {
      const result = start(args.includes('--port') ? args : [...args, '--port', '0'], options);
      await eventually(() => result.code !== undefined || result.stdout.includes('serving on'));
      result.url = /serving on (http:[^\s"\\]+)/.exec(result.stdout)?.[1];
      if (result.url === undefined) throw new Error(result.stdout + result.stderr);
      return result;
    },
  };
}
