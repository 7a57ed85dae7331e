import { statSync } from 'node:fs';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { canonical } from '../../format/json.ts';
import type { Output } from '../output/output.ts';
import { loadProject, sourcePaths } from '../project-folder.ts';
import { type Build, buildOf, devVarsFile } from './environment.ts';

const POLL_MS = 150;

/** Polled, since file events differ by platform and miss editors that save by renaming. */
function stampOf(dir: string): string {
  try {
    const files = [...sourcePaths(dir).map((path) => join(dir, path)), devVarsFile(dir)];
    return files
      .map((file) => [file, statSync(file, { throwIfNoEntry: false })] as const)
      .map(([file, stats]) => `${file} ${stats?.ctimeMs} ${stats?.size}`)
      .join('\n');
  } catch (error) {
    return String(error);
  }
}

/** Gives a function that waits until the folder compiles to something new. */
export function watchProject(dir: string, output: Output): (current: Build, signal: AbortSignal) => Promise<Build> {
  let built = stampOf(dir);
  let broken = false;
  return async (current, signal) => {
    for (let seen = built; ; ) {
      await sleep(POLL_MS, undefined, { signal });
      const [before, stamp] = [seen, stampOf(dir)];
      seen = stamp;
      // Wait for two equal looks, so that a save or a checkout is not read half done.
      if (stamp === built || stamp !== before) continue;
      built = stamp;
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
