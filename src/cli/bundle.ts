import { copyFileSync, mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { Project } from '../format/graph.ts';

/** A file of the installed package. All of the CLI is bundled into `dist/`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

/** Writes the Worker for a project: the same three modules for Cloudflare and for one machine. */
export function writeBundle(folder: string, { code, ...project }: Project): void {
  mkdirSync(folder, { recursive: true });
  copyFileSync(packageFile('dist/runtime.js'), join(folder, 'runtime.js'));
  writeFileSync(join(folder, 'actions.js'), code ?? 'export const actions = {};\nexport function useFetch() {}\n');
  const entry = [
    "import * as code from './actions.js';",
    "import { createWorker } from './runtime.js';",
    `const worker = createWorker(JSON.parse(${JSON.stringify(JSON.stringify(project))}), code);`,
    'export class Partition extends worker.Partition {}',
    'export default worker.handler;',
  ];
  writeFileSync(join(folder, 'index.js'), `${entry.join('\n')}\n`);
}
