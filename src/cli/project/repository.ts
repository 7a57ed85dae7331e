import { existsSync } from 'node:fs';
import { dirname, join, relative, resolve, sep } from 'node:path';

/** The nearest folder that holds `entry`: `from` or one above it. */
export function folderWith(entry: string, from: string): string | undefined {
  for (let folder = resolve(from); ; folder = dirname(folder)) {
    if (existsSync(join(folder, entry))) return folder;
    if (folder === dirname(folder)) return undefined;
  }
}

/** The top of the git repository that `folder` is in, or else the working folder. */
export function repositoryRoot(folder: string): string {
  return folderWith('.git', folder) ?? process.cwd();
}

/** A relative path with `/` between its parts, on any system. */
export function portablePath(from: string, to: string): string {
  return relative(from, to).replaceAll(sep, '/');
}
