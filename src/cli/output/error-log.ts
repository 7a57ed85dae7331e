import { existsSync, mkdirSync, mkdtempSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join, resolve } from 'node:path';

const KEPT_LOGS = 20;

/** Gives the log's path, or null where it cannot be written. A failed command makes no state folder. */
export function writeErrorLog(state: string, lines: readonly string[]): string | null {
  try {
    const folder = existsSync(state) ? resolve(state, 'logs') : mkdtempSync(join(tmpdir(), 'holdpoint-'));
    mkdirSync(folder, { recursive: true });
    const earlier = readdirSync(folder)
      .filter((name) => /^error-\d+-\d+\.ndjson$/.test(name))
      .sort();
    for (const name of earlier.slice(0, 1 - KEPT_LOGS)) rmSync(join(folder, name), { force: true });
    const file = join(folder, `error-${Date.now()}-${process.pid}.ndjson`);
    writeFileSync(file, `${lines.join('\n')}\n`, { mode: 0o600 });
    return file;
  } catch {
    return null;
  }
}
