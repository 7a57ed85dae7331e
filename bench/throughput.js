import { measure, median, shown } from './load.js';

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

/** Measures Holdpoint beside the floor, which is the first of the contenders. */
export async function throughput(contenders) {
  for (const contender of contenders) {
    for (const operation of [cycle, chain]) await measure(() => operation(contender), 8, ROUND_MS);
  }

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
}
