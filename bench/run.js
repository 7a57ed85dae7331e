// Measures Holdpoint under `serve` beside the floor. docs/benchmarks.md has the method.
import { mkdirSync, mkdtempSync, rmSync } from 'node:fs';
import { cpus } from 'node:os';
import { floor, holdpoint } from './contenders.js';
import { echoServer, measure, median } from './load.js';

const ROUNDS = 3;
const ROUND_MS = 3_000;
const CHAIN_STEPS = 20;

const cycle = (contender) => contender.cycle();
const chain = (contender) => contender.chain(CHAIN_STEPS);
const MEASURES = [
  { name: 'Cycle, ms (1 client)', operation: cycle, clients: 1, figure: ({ medianMs }) => medianMs },
  { name: 'Cycles/s (32 clients)', operation: cycle, clients: 32, figure: ({ perSecond }) => perSecond },
  {
    name: 'Chain steps/s (1 client)',
    operation: chain,
    clients: 1,
    figure: ({ perSecond }) => perSecond * CHAIN_STEPS,
  },
  {
    name: 'Chain steps/s (32 clients)',
    operation: chain,
    clients: 32,
    figure: ({ perSecond }) => perSecond * CHAIN_STEPS,
  },
];

const shown = (value) => value.toLocaleString('en-US', { maximumSignificantDigits: 3 });

// Not in the system's temporary folder, which may be memory, where a sync costs nothing.
mkdirSync('.holdpoint', { recursive: true });
const folder = mkdtempSync('.holdpoint/bench-');
const echo = await echoServer();
const contenders = [];
try {
  for (const start of [floor, holdpoint]) contenders.push(await start(folder, echo.url));
  for (const contender of contenders) {
    for (const operation of [cycle, chain]) await measure(() => operation(contender), 8, ROUND_MS);
  }

  console.log(
    `${cpus().length} cores, ${cpus()[0].model}, Node ${process.versions.node}; medians of ${ROUNDS} rounds\n`,
  );
  console.log('| Measure | Floor | Holdpoint | Holdpoint / floor |\n| --- | --- | --- | --- |');
  for (const { name, operation, clients, figure } of MEASURES) {
    const figures = contenders.map(() => []);
    for (let round = 0; round < ROUNDS; round++) {
      for (const [at, contender] of contenders.entries()) {
        figures[at].push(figure(await measure(() => operation(contender), clients, ROUND_MS)));
      }
    }
    const [base, ours] = figures.map(median);
    console.log(`| ${name} | ${shown(base)} | ${shown(ours)} | ${(ours / base).toFixed(2)} |`);
  }
} finally {
  await Promise.all(contenders.map(({ stop }) => stop()));
  echo.stop();
  rmSync(folder, { recursive: true, force: true });
}
