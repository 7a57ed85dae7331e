import { expect, test } from 'vitest';
import { totalsOf } from './coverage.js';
import { RUNS_PER_SEED, simulate } from './simulate.js';

const FEWEST_RUNS = 250;
const MOST_RUNS = 2_000;

const neverMet = (results) => Object.entries(totalsOf(results)).filter(([, count]) => count === 0);

test('runs keep every invariant through every kind of fault, node and command', async () => {
  // Any change to the runtime deals the faults anew, so it goes on until the rarest has come.
  const isEnough = (results) => results.length * RUNS_PER_SEED >= FEWEST_RUNS && neverMet(results).length === 0;
  const results = await simulate({ runs: MOST_RUNS, isEnough });
  expect(results.flatMap(({ seed, violations }) => violations.map((each) => ({ seed, ...each })))).toEqual([]);
  expect(neverMet(results)).toEqual([]);

  const last = results.at(-1);
  const [replayed] = await simulate({ first: last.seed, runs: RUNS_PER_SEED, traces: true });
  expect(replayed.counts, 'a seed does the same alone as after others').toEqual(last.counts);
}, 240_000);
