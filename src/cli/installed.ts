import { readFileSync } from 'node:fs';
import { fileURLToPath } from 'node:url';

/** A file of the installed package. All of the CLI is bundled into `dist/`. */
export function packageFile(path: string): string {
  return fileURLToPath(new URL(`../${path}`, import.meta.url));
}

/** From the installed package's package.json. */
export function manifest(): { name: string; version: string; description: string } {
  return JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
}
