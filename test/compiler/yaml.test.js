import { expect, test } from 'vitest';
import { compile } from '../support/project.js';
import { codesOf, compileExactly, graphOf } from './compilation.js';

const ending = (output) => `nodes:\n  done:\n    type: end\n    output: ${output}\n`;

test.each(['1.10', '012345678901', '12345678901234567890', '12e4567'])(
  '%s keeps its text where text is expected, and must be quoted where the type is unknown',
  (text) => {
    const graph = graphOf(`
      description: ${text}
      input:
        version: { type: string, enum: [${text}], default: ${text} }
      nodes:
        call:
          type: action
          uses: http
          with: { url: "https://shop.example", headers: { version: ${text} } }
    `);
    expect(graph.description).toBe(text);
    expect(graph.input[0].schema).toEqual({ type: 'string', enum: [text], default: text });
    expect(graph.nodes.call.with.headers).toEqual({ version: text });
    expect(codesOf(ending(text))).toEqual(['ambiguous-number']);
  },
);

test('a number may be spelt freely where a number is expected', () => {
  const graph = graphOf(`input: { price: { type: number, minimum: 0.10, default: 1.50 } }\n${ending(1.5)}`);
  expect(graph.input[0].schema).toEqual({ type: 'number', minimum: 0.1, default: 1.5 });
});

test.each(['', '%YAML 1.1\n---\n'])('on, off, yes and no are text, in a file that starts with %j', (start) => {
  const { nodes } = graphOf(`${start}holdpoint: 1
nodes:
  on: { type: decision, prompt: NO, default: no, choices: { yes: { next: off }, no: { next: end } } }
  off: { type: end, output: { on: [yes, no, NO, off, 2026-01-31] } }`);
  expect(nodes.on).toMatchObject({ prompt: 'NO', default: 'no', choices: [{ key: 'yes' }, { key: 'no' }] });
  expect(nodes.off.output).toEqual({ on: ['yes', 'no', 'NO', 'off', '2026-01-31'] });
});

test('a written key wins over a merged one wherever it stands, and an earlier merge over a later', () => {
  const graph = graphOf(
    `x-a: &a { p: 1, q: 1, r: 1 }\nx-b: &b { r: 2, s: 2 }\n${ending('{ p: 0, <<: [*a, *b], q: 0 }')}`,
  );
  expect(graph.nodes.done.output).toEqual({ p: 0, q: 0, r: 1, s: 2 });
});

test('a mistake in an anchor is reported once, however often it is used', () => {
  expect(codesOf(`x-a: &a "\${{ nope }}"\n${ending('[*a, *a]')}`)).toEqual(['unknown-field']);
});

test.each(['{{ vars }}', '${{ true ? 1 : 2 }}', '${{ {"a": 1} }}'])(
  'the hint for `%s` is a line that compiles',
  (value) => {
    const [{ hint }] = compile({ 'p.yaml': ending(value) }).diagnostics;
    expect(codesOf(ending(hint.replace('quote it: output: ', '')))).toEqual([]);
  },
);

test('`x-` keys are ignored in the format, and kept in data', () => {
  const { input, triggers, nodes } = graphOf(`
    x-a: 1
    input: { x-a: 1, n: { type: number, x-a: 1 } }
    triggers: { x-a: 1 }
    nodes:
      x-a: { anything: 1.10 }
      call:
        x-a: 1
        type: action
        uses: http
        with: { x-a: 1.10, url: "https://shop.example", headers: { x-key: k }, body: { x-b: 2 } }
        next: { x-a: 1, done: keep }
      keep: { type: action, uses: set, with: { x-c: 3 } }
  `);
  expect(input).toEqual([{ name: 'n', schema: { type: 'number' }, optional: false }]);
  expect([triggers, Object.keys(nodes)]).toEqual([{}, ['call', 'keep']]);
  expect(nodes.call.with).toEqual({ url: 'https://shop.example', headers: { 'x-key': 'k' }, body: { 'x-b': 2 } });
  expect(nodes.keep.with).toEqual({ 'x-c': 3 });
});

test('names that JavaScript objects inherit are ordinary names', () => {
  const { nodes } = graphOf(`
    input: { valueOf: string }
    nodes:
      constructor: { type: action, uses: set, with: { __proto__: 1 }, next: toString }
      toString: { type: end, output: "\${{ [nodes.constructor, input.valueOf] }}" }
  `);
  expect(Object.keys(nodes)).toEqual(['constructor', 'toString']);
  expect(JSON.stringify(nodes.constructor.with)).toBe('{"__proto__":1}');
});

test.each([
  ['{ type: action, uses: constructor }', 'unknown-action'],
  ['{ type: approval, next: constructor }', 'unknown-target'],
  ['{ type: approval, approvers: [constructor] }', 'unknown-role'],
  ['{ type: end, constructor: 1 }', 'unknown-key'],
  ['{ type: constructor }', 'invalid-value'],
  ['{ type: end, output: "${{ vars.constructor }}" }', 'unknown-field'],
])('an inherited name is not taken as declared in %s', (node, code) => {
  expect(codesOf(`nodes: { a: ${node} }`)).toEqual([code]);
});

test.each(['', '# Nothing yet\n', '- a\n', 'text'])('a file that holds only %j is an error', (text) => {
  expect(compileExactly({ 'p.yaml': text }).project).toBeUndefined();
});
