import { expect, test } from 'vitest';
import { render, scanTemplate, withinLimit } from '../../src/expression/template.ts';
import { contextOf, faultIn } from './evaluation.js';

const input = { n: 3, big: 1e21, l: [1, 'a'], none: null, sly: '${{ input.n }}' };

test.each([
  ['${{ input.n }}', 3],
  ['${{input.l}}', [1, 'a']],
  ['${{ input.none }}', null],
  [' ${{ input.n }}', ' 3'],
  ['${{ input.n }}\n', '3\n'],
  ['${{ input.n }}${{ input.n / 2 }}', '31.5'],
  ['${{ input.l }} ${{ input.none }} ${{ input.big }}', '[1,"a"] null 1000000000000000000000'],
  ["${{ '}}' }}", '}}'],
  ['${{ "\\"}}" }}!', '"}}!'],
  ["${{ r'\\d}}' }}", '\\d}}'],
  ["${{ '''it's }}''' }}", "it's }}"],
  ["${{ {'a': {'b': 1}} }}", { a: { b: 1 } }],
  ["${{{'a': 1}}}", { a: 1 }],
  ["${{ '${{' }} x }}", '${{ x }}'],
  ['{{ x }} ${ x } }}', '{{ x }} ${ x } }}'],
])('%j renders as %j', (template, expected) => {
  expect(render(template, contextOf(input))).toEqual(expected);
});

test('data that looks like a template stays text', () => {
  const template = { alone: '${{ input.sly }}', within: ['<${{ input.sly }}>'], nested: '${{ [input.sly] }}' };
  expect(render(template, contextOf(input))).toEqual({
    alone: input.sly,
    within: [`<${input.sly}>`],
    nested: [input.sly],
  });
});

test('keys and values that are not strings are left alone', () => {
  const value = { '${{ input.n }}': [1, true, null] };
  expect(render(value, contextOf(input))).toEqual(value);
});

test('an expression with an open quote is marked as never closed', () => {
  expect(scanTemplate("a ${{ 'b }}")).toEqual(['a ', { source: " 'b }}", start: 5, closed: false }]);
});

test('the size of an output is counted in bytes of JSON', () => {
  const fitting = 'é'.repeat(2 ** 19 - 1);
  expect(withinLimit(fitting, 'It')).toBe(fitting);
  expect(faultIn(() => withinLimit(`${fitting}a`, 'It')).code).toBe('OUTPUT_TOO_LARGE');
});
