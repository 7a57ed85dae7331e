import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { canonical } from '../../format/json.ts';
import type { Output } from '../output/output.ts';
import { loadProject, sourcePaths } from '../project/project-folder.ts';
import { type Build, buildOf, devVarsFile } from './environment.ts';

const POLL_MS = 150;

/** Polled, since file events differ by platform and miss editors that save by renaming. */
function stampOf(list: () => string[]): string {
  try {
    return list()
      .map((file) => [file, statSync(file, { throwIfNoEntry: false })] as const)
      .map(([file, stats]) => `${file} ${stats?.ctimeMs} ${stats?.size}`)
      .join('\n');
  } catch (error) {
    return String(error);
  }
}

/** Gives a function that waits until the listed files are not as they were when it last returned. */
export function watchFiles(list: () => string[]): (signal: AbortSignal) => Promise<void> {
  let taken = stampOf(list);
  return async (signal) => {
    for (let seen = taken; ; ) {
      await sleep(POLL_MS, undefined, { signal });
      const [before, stamp] = [seen, stampOf(list)];
      seen = stamp;
      // Wait for two equal looks, so that a save or a checkout is not read half done.
      if (stamp === taken || stamp !== before) continue;
      taken = stamp;
      return;
    }
  };
}

/** Gives a function that waits until the folder compiles to something new. */
export function watchProject(dir: string, output: Output): (current: Build, signal: AbortSignal) => Promise<Build> {
  const changed = watchFiles(() => [...sourcePaths(dir).map((path) => join(dir, path)), devVarsFile(dir)]);
  let broken = false;
  return async (current, signal) => {
    for (;;) {
      await changed(signal);
      try {
        const build = buildOf(loadProject(dir, output), dir);
        const wasBroken = broken;
        broken = false;
        if (canonical(build) !== canonical(current)) return build;
        if (wasBroken) output.progress('The project compiles again, to what is being served.');
      } catch (error) {
        broken = true;
        output.notice(`${(error as Error).message} Still serving the last good build.`);
      }
    }
  };
}
