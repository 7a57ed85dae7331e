import { randomBytes } from 'node:crypto';
import { mkdirSync, readFileSync, realpathSync, writeFileSync } from 'node:fs';
import { hostname } from 'node:os';
import { join } from 'node:path';

function writeOnce(path: string, text: string): void {
  try {
    writeFileSync(path, text, { flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error;
  }
}

/** The runner's name is kept with its worktrees, since the server uses it to find them again. */
export function openWorkFolder(path: string): { workDir: string; name: string } {
  for (const part of ['runs', 'mirrors']) mkdirSync(join(path, part), { recursive: true, mode: 0o700 });
  const workDir = realpathSync(path);
  const host = hostname().replace(/[^\w.-]/g, '-');
  writeOnce(join(workDir, 'name'), `${host.slice(0, 60)}-${randomBytes(4).toString('hex')}\n`);
  for (const part of ['runs', 'mirrors']) writeOnce(join(workDir, part, '.gitignore'), '*\n');
  return { workDir, name: readFileSync(join(workDir, 'name'), 'utf8').trim() };
}
