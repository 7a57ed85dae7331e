import assert from 'node:assert/strict';
import { readdirSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { repeat, shown, sized } from './load.js';
import { atMost } from './targets.js';

const CYCLES = sized(5_000);
/** Of those, how many one client does alone, so that no commit is shared and no row saved by it. */
const ALONE = sized(500);

/** Dollars for a million, on Cloudflare's paid plan. */
const PRICE = { row: 1, request: 0.15, gbSecond: 12.5, workflowStep: 8 };
const OBJECT_GB = 0.128;
const OBJECT_REQUESTS = 2;
const WORKFLOW_STEPS = 6;
const PARTITIONS = 16;
const MONTH_SECONDS = 30 * 86_400;

/** Stops the server, which makes SQLite move its log into the database. */
async function bytesAtRest(server) {
  await server.stop();
  const store = join(server.state, 'store');
  const files = readdirSync(store, { recursive: true }).filter((name) => name.includes('.sqlite'));
  assert(!files.some((name) => name.endsWith('-wal')), 'the stop left a log that is not checkpointed');
  return files.reduce((sum, name) => sum + statSync(join(store, name)).size, 0);
}

async function use(empty) {
  // The graph is stored with the first run, once.
  await empty.cycle();
  const bytes = await bytesAtRest(empty);
  const server = await empty.again();
  try {
    await repeat(server.cycle, 32, CYCLES - ALONE);
    const rows = await server.rowsWritten();
    const began = performance.now();
    await repeat(server.cycle, 1, ALONE);
    return {
      seconds: (performance.now() - began) / 1000 / ALONE,
      rows: ((await server.rowsWritten()) - rows) / ALONE,
      bytes: ((await bytesAtRest(server)) - bytes) / CYCLES,
    };
  } finally {
    await server.stop();
  }
}

/** What a finished cycle takes, and so what a million would cost on Cloudflare. */
export async function cost(server) {
  const { seconds, rows, bytes } = await use(server);
  console.log(`| One finished cycle, of ${shown(CYCLES)} | |\n| --- | --- |`);
  console.log(`| Disk, bytes | ${shown(bytes)} |\n| Rows written | ${shown(rows)} |`);

  const [writes, requests] = [rows * PRICE.row, OBJECT_REQUESTS * PRICE.request];
  const busy = seconds * OBJECT_GB * PRICE.gbSecond;
  const awake = (PARTITIONS * MONTH_SECONDS * (OBJECT_GB * PRICE.gbSecond + PRICE.request / 60)) / 1e6;
  const prices = {
    [`Holdpoint: ${shown(rows)} rows a cycle`]: writes,
    [`Holdpoint: ${OBJECT_REQUESTS} requests to an object`]: requests,
    [`Holdpoint: ${shown(seconds * 1000)} ms of an object's time`]: busy,
    'Holdpoint in all': writes + requests + busy,
    [`Holdpoint at most: ${PARTITIONS} partitions billed for all of 30 days`]: writes + requests + awake,
    [`Workflows: ${WORKFLOW_STEPS} steps a cycle`]: WORKFLOW_STEPS * PRICE.workflowStep,
  };
  console.log('\n| A million cycles on Cloudflare | Dollars |\n| --- | --- |');
  for (const [name, dollars] of Object.entries(prices)) console.log(`| ${name} | ${dollars.toFixed(2)} |`);
  return [atMost(4_000, bytes, 'Disk for one finished cycle, bytes'), atMost(12, rows, 'Rows written per cycle')];
}
