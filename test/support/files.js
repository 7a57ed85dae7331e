// Imports no TypeScript, so that scripts can use it under plain Node.
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** Removes the indentation that a template literal has from the test around it. */
export function dedent(text) {
  const margin = /^\n( *)/.exec(text)?.[1];
  return margin === undefined
    ? text
    : `${text
        .slice(1)
        .replace(new RegExp(`^${margin}`, 'gm'), '')
        .trimEnd()}\n`;
}

/** A YAML file's text, with the format version added unless it is there. */
export function yamlFile(text) {
  const body = dedent(text);
  return /^holdpoint:/m.test(body) ? body : `holdpoint: 1\n${body}`;
}

export function readFolder(dir) {
  const names = readdirSync(join(ROOT, dir)).filter((name) => /(?<!\.test)\.yaml$/.test(name));
  return Object.fromEntries(names.map((name) => [name, readFileSync(join(ROOT, dir, name), 'utf8')]));
}

export function scratchFolder() {
  return mkdtempSync(join(tmpdir(), 'holdpoint-test-'));
}

export const fileText = (path, text) => (/\.ya?ml$/.test(path) ? yamlFile(text) : text);

export function writeFiles(folder, files) {
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), fileText(path, text));
  }
}
