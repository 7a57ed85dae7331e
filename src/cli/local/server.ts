import { setTimeout as sleep } from 'node:timers/promises';
import { listNames } from '../../format/wording.ts';
import { CliFailure } from '../failure.ts';
import type { Folders } from '../options.ts';
import type { Output } from '../output/output.ts';
import { type Build, unsetSecrets } from './environment.ts';
import { Runtime } from './runtime.ts';
import { POLL_MS, StateLock } from './state-lock.ts';

const RESTART_PAUSE_MS = 500;
const STOP_SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;

export interface ServerOptions {
  readonly mode: 'dev' | 'serve';
  readonly folders: Folders;
  readonly host: string;
  /** Tried in order, until one is free. */
  readonly ports: readonly number[];
  readonly build: Build;
  readonly output: Output;
  readonly onReady: (url: string) => void;
  /** Resolves with a build to change to. */
  readonly nextBuild?: (current: Build, signal: AbortSignal) => Promise<Build>;
}

/** Serves until a signal says to stop. workerd is started again for a new build, and if it dies. */
export async function serveUntilStopped(options: ServerOptions): Promise<void> {
  const { mode, folders, host, output, nextBuild } = options;
  const lock = await lockFor(options);
  const stopped = new Promise<'stop'>((resolve) => {
    // Under npm one Ctrl-C arrives twice, so a repeat must not cut the stop short. The stop has its own time limit.
    for (const signal of STOP_SIGNALS) process.on(signal, () => resolve('stop'));
  });
  const start = (build: Build, port: number): Promise<Runtime> =>
    Runtime.start({ mode, folders, lock, build, host, port, onLog: (line) => output.notice(line) });

  try {
    let { build } = options;
    let runtime = await onFreePort(options.ports, (port) => start(build, port));
    const { port } = runtime;
    options.onReady(runtime.url);
    for (;;) {
      const round = new AbortController();
      const changed = nextBuild ? [nextBuild(build, round.signal)] : [];
      const event = await Promise.race([stopped, runtime.exited.then(() => 'died' as const), ...changed]);
      round.abort();
      await runtime.stop();
      if (event === 'stop') return;
      if (event === 'died') {
        output.notice('workerd stopped, and is being started again.');
        await sleep(RESTART_PAUSE_MS);
        runtime = await start(build, port);
        continue;
      }
      try {
        runtime = await start(event, port);
        build = event;
        output.progress('Reloaded.');
      } catch (error) {
        runtime = await start(build, port);
        output.notice(`${(error as Error).message} Still serving the last good build.`);
      }
    }
  } finally {
    lock.release();
  }
}

async function lockFor({ mode, folders: { state }, output }: ServerOptions): Promise<StateLock> {
  for (let told = false; ; told = true) {
    const held = await StateLock.acquire(state, mode);
    if (held instanceof StateLock) return held;
    if (held.mode !== 'command') {
      const where = `process ${held.owner.pid}${held.url ? `, ${held.url}` : ''}`;
      throw new CliFailure(
        'STATE_IN_USE',
        `\`holdpoint ${held.mode}\` (${where}) has ${state} open.`,
        'Use that server, stop it, or name another folder with --state.',
      );
    }
    if (!told) output.notice(`Waiting for process ${held.owner.pid}, which has ${state} open.`);
    await sleep(POLL_MS);
  }
}

async function onFreePort(
  [port = 0, ...others]: readonly number[],
  start: (port: number) => Promise<Runtime>,
): Promise<Runtime> {
  try {
    return await start(port);
  } catch (error) {
    if (others.length > 0 && error instanceof CliFailure && error.code === 'PORT_IN_USE') {
      return onFreePort(others, start);
    }
    throw error;
  }
}

export function announce(output: Output, build: Build, url: string, lines: readonly string[]): void {
  const pipelines = `Pipelines: ${listNames(Object.keys(build.project.pipelines)) || 'none yet'}`;
  output.progress([`Holdpoint is serving on ${url}`, pipelines, ...lines].join('\n'), { url });
  const unset = unsetSecrets(build);
  if (unset.length > 0) {
    output.notice(
      `Secrets with no value, which only the calls and webhooks that use them will miss: ${listNames(unset)}`,
    );
  }
}
