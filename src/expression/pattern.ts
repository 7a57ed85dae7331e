import { RE2JS } from 're2js';
import { LIMITS } from '../format/limits.ts';
import { clip } from '../format/wording.ts';
import type { Budget } from './budget.ts';
import { fail } from './fault.ts';

const CACHED_PATTERNS = 64;
const cache = new Map<string, RE2JS>();

/** RE2 matches in linear time, where the built-in engine can backtrack for minutes. */
export function compilePattern(source: string, budget: Budget): RE2JS {
  const pattern = cache.get(source) ?? build(source, budget);
  // Charged on a hit too, so that a run's result never depends on what is cached.
  budget.spend(source.length + pattern.programSize());
  return pattern;
}

function build(source: string, budget: Budget): RE2JS {
  let reason = 'it is too large';
  try {
    const pattern = source.length <= LIMITS.patternChars ? RE2JS.compile(RE2JS.translateRegExp(source)) : undefined;
    if (pattern !== undefined && pattern.programSize() <= LIMITS.patternInstructions) {
      if (cache.size >= CACHED_PATTERNS) cache.clear();
      cache.set(source, pattern);
      return pattern;
    }
  } catch (error) {
    reason = (error as Error).message.replace('error parsing regexp: ', '');
  }
  // Refusing a pattern can cost as much as building the largest, and a loop may absorb the fault.
  budget.spend(LIMITS.workUnits / 4);
  return fail(
    `the pattern \`${clip(source, 60)}\` cannot be used: ${clip(reason, 120)}`,
    `patterns are RE2, without lookaround or backreferences, and at most ${LIMITS.patternChars} characters`,
  );
}

export function matches(source: string, text: string, budget: Budget): boolean {
  const pattern = compilePattern(source, budget);
  budget.spend((text.length * pattern.programSize()) / 4);
  return pattern.test(text);
}

/** For a pattern that came from data, and so may differ on every pass of a loop. */
export function matchesComputed(source: string, text: string, budget: Budget): boolean {
  budget.spend(30 * compilePattern(source, budget).programSize());
  return matches(source, text, budget);
}
