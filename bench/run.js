// Measures Holdpoint under `serve`: every part, or those named. docs/benchmarks.md has the method.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { cpus } from 'node:os';
import { floor, holdpoint } from './contenders.js';
import { echoServer } from './load.js';
import { scaling } from './scaling.js';
import { throughput } from './throughput.js';

const PARTS = { throughput, scaling: ([, ours]) => scaling(ours) };

const parts = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(PARTS);
const unknown = parts.find((part) => !Object.hasOwn(PARTS, part));
if (unknown !== undefined) {
  console.error(`There is no part \`${unknown}\`. The parts are: ${Object.keys(PARTS).join(', ')}.`);
  process.exit(2);
}

// Not in the system's temporary folder, which may be memory, where a sync costs nothing.
mkdirSync('.holdpoint', { recursive: true });
const folder = mkdtempSync('.holdpoint/bench-');
const echo = await echoServer();
const contenders = [];
try {
  for (const start of [floor, holdpoint]) contenders.push(await start(folder, echo.url));
  console.log(`${cpus().length} cores, ${cpus()[0].model}, Node ${process.versions.node}`);
  for (const part of parts) {
    console.log();
    await PARTS[part](contenders);
  }
} finally {
  await Promise.all(contenders.map(({ stop }) => stop()));
  echo.stop();
  rmSync(folder, { recursive: true, force: true });
}
