import { readFileSync } from 'node:fs';
import { packageFile } from './bundle.ts';

/** From the installed package's package.json. */
export function manifest(): { name: string; version: string; description: string } {
  return JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
}
