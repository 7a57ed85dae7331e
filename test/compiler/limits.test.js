import { expect, test } from 'vitest';
import { codesOf } from './compilation.js';

const ending = (output) => `holdpoint: 1\nnodes: { done: { type: end, output: ${output} } }\n`;
const nested = (levels, inner = '1') => '['.repeat(levels) + inner + ']'.repeat(levels);

test('a file may have 1 MiB and no more', () => {
  const full = `${ending(1)}#`.padEnd(2 ** 20, '-');
  expect(codesOf(full)).toEqual([]);
  expect(codesOf(`${full}-`)).toEqual(['over-limit']);
});

test('a pipeline may have 2,000 nodes and no more', () => {
  const chain = (length) =>
    `nodes:\n${Array.from({ length }, (_, at) => `  n${at}: { type: action, uses: set, next: ${at + 1 < length ? `n${at + 1}` : 'end'} }`).join('\n')}`;
  expect(codesOf(chain(2_000))).toEqual([]);
  expect(codesOf(chain(2_001))).toEqual(['over-limit']);
});

test('a file may nest 64 levels and no more, through aliases too', () => {
  expect(codesOf(ending(nested(61)))).toEqual([]);
  expect(codesOf(ending(nested(62)))).toEqual(['over-limit']);
  expect(codesOf(`x-a: &a ${nested(31)}\n${ending(nested(30, '*a'))}`)).toEqual([]);
  expect(codesOf(`x-a: &a ${nested(31)}\n${ending(nested(31, '*a'))}`)).toEqual(['over-limit']);
});

test.each([
  ['500 brackets', ending(nested(500))],
  ['20,000 brackets', ending(nested(20_000))],
  ['20,000 dashes', `x-a:\n  ${'- '.repeat(20_000)}1\n${ending(1)}`],
])('nesting by %s is one error, not a crash', (_, text) => {
  expect(codesOf(text)).toEqual(['over-limit']);
});

function aliases(levels) {
  const level = (at) => `x-${at}: &a${at} [${Array(10).fill(at === 0 ? 'x' : `*a${at - 1}`)}]\n`;
  return Array.from({ length: levels }, (_, at) => level(at)).join('');
}

test('aliases that expand to a billion values are refused', () => {
  expect(codesOf(aliases(9) + ending('*a8'))).toEqual(['over-limit']);
});

test('a broken node that holds 200,000 values is one error, not a crash', () => {
  expect(codesOf(`${aliases(5)}nodes: { a: { type: nope, output: [*a4, *a4] } }`)).toEqual(['invalid-value']);
});
