import { inspect } from 'node:util';
import { runInNewContext } from 'node:vm';

const SEED = Number(process.env.FUZZ_SEED ?? 1);
const SECONDS = Number(process.env.FUZZ_SECONDS ?? 0);

/** Far above any honest case on a busy machine. */
export const HANG_MS = 20_000;
export const TEST_TIMEOUT_MS = 60_000 + SECONDS * 1000;

function randomFrom(seed) {
  let state = Math.imul(seed, 0x85ebca6b);
  const below = (bound) => {
    state = (state + 0x6d2b79f5) | 0;
    let mixed = Math.imul(state ^ (state >>> 15), state | 1);
    mixed ^= mixed + Math.imul(mixed ^ (mixed >>> 7), mixed | 61);
    return Math.floor((((mixed ^ (mixed >>> 14)) >>> 0) / 2 ** 32) * bound);
  };
  return {
    below,
    oneIn: (count) => below(count) === 0,
    pick: (list) => list[below(list.length)],
    upTo: (most, make) => Array.from({ length: below(most + 1) }, make),
  };
}

/** `count` seeds, or under `npm run fuzz` as many as there is time for. Each case is made from a seed of its own. */
function* seeds(count) {
  const until = Date.now() + SECONDS * 1000;
  for (let seed = SEED; seed < SEED + count || Date.now() < until; seed++) yield seed;
}

function failure(seed, made, cause) {
  const shown = inspect(made, { depth: 8, maxStringLength: 8_000 });
  return new Error(`The case of seed ${seed} failed, in a run from seed ${SEED}:\n${shown}`, { cause });
}

function tallyOf(words) {
  const tally = {};
  for (const word of words) tally[word] = (tally[word] ?? 0) + 1;
  if (SECONDS > 0) console.log(JSON.stringify(tally));
  return tally;
}

/** Gives how often `check` returned each word, by which a test knows that its cases get somewhere. */
export function fuzz(count, make, check) {
  const [left, words] = [seeds(count), []];
  let [next, made] = [left.next()];
  const work = () => {
    for (const until = Date.now() + 1000; !next.done && Date.now() < until; next = left.next()) {
      made = make(randomFrom(next.value));
      words.push(check(made));
    }
  };
  try {
    // A test's own timeout cannot interrupt a loop. This one costs a thread, so it covers a second of cases at a time.
    while (!next.done) runInNewContext('work()', { work }, { timeout: HANG_MS });
  } catch (cause) {
    throw failure(next.value, made, cause);
  }
  return tallyOf(words);
}

/** As `fuzz`, for cases that wait. `check` must time out by itself. */
export async function fuzzAsync(count, make, check) {
  const words = [];
  for (const seed of seeds(count)) {
    const made = await make(randomFrom(seed));
    words.push(await check(made).catch((cause) => Promise.reject(failure(seed, made, cause))));
  }
  return tallyOf(words);
}
