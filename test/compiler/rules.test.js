import { expect, test } from 'vitest';
import { compile } from '../support/project.js';
import { codesOf } from './compilation.js';

const SETTINGS = 'vars: { URL: "https://shop.example" }\nsecrets: [TOKEN]';

test.each([
  ['{ type: action, uses: set, max_visits: 3, next: a }', []],
  ['{ type: follow-up, fields: { n: number }, next: a }', ['never-ends']],
  ['{ type: approval, next: { revised: a } }', []],
  ['{ type: approval, timeout: 1h, max_visits: 3, next: { timeout: a } }', []],
  ['{ type: goal-check, goals: { g: { ask: Done? } }, next: { unmet: a } }', []],
  ['{ type: decision, prompt: Again?, choices: { y: { next: a }, n: { next: end } } }', []],
  ['{ type: action, uses: set, next: { failed: a } }', ['unbounded-cycle']],
  [
    '{ type: goal-check, goals: { g: { ask: Done? }, h: { check: "false" } }, next: { unmet: a } }',
    ['unbounded-cycle'],
  ],
  ['{ type: decision, prompt: Again?, choices: { y: { when: "true", next: a } } }', ['unbounded-cycle']],
])('a loop through %s gives %j', (node, codes) => {
  expect(codesOf(`nodes: { a: ${node} }`)).toEqual(codes);
});

test.each([
  ['{ ask: Done? }', []],
  ['{ check: "false" }', ['unbounded-cycle']],
  ['{ judge: Done? }', ['unbounded-cycle']],
])('a loop through a block that asks only once the goal %s is met gives %j', (goal, codes) => {
  const { diagnostics } = compile({
    'holdpoint.yaml': 'providers: { local: { type: anthropic, base_url: "https://models.example", model: m } }',
    'loop.yaml': `
      nodes:
        block:
          type: parallel
          branches:
            one:
              nodes:
                good: { type: goal-check, goals: { g: ${goal} }, next: { met: review, unmet: end } }
                review: { type: approval }
          next: [{ when: has(nodes.block.one.digest), to: end }, { to: block }]`,
  });
  expect(diagnostics.map(({ code }) => code)).toEqual(codes);
});

test.each([
  ['${{ vars.URL }}/${{ input.id }}', []],
  ['https://shop.example?q=${{ input.id }}', []],
  ['${{ secrets.TOKEN }}', []],
  ['${{ input.url }}', ['secret-leak']],
  ['${{ vars.URL }}${{ input.path }}', ['secret-leak']],
  ['https://shop.example:${{ input.port }}/', ['secret-leak']],
  ['https:///${{ input.host }}', ['secret-leak']],
  ['${{ vars[input.which] }}/', ['secret-leak']],
])('sending a secret to %s gives %j', (url, codes) => {
  const call = `{ type: action, uses: http, with: { url: "${url}", headers: { key: "\${{ secrets.TOKEN }}" } } }`;
  expect(codesOf(`nodes: { a: ${call} }`, SETTINGS)).toEqual(codes);
});

test('a schema may refer to itself for a part of the value, but not for the same value', () => {
  const withField = (schema) => codesOf(`input: { tree: ${schema} }\nnodes: { a: { type: end } }`);
  expect(withField('{ items: { $ref: "#" } }')).toEqual([]);
  expect(withField('{ anyOf: [{ type: string }, { $ref: "#" }] }')).toEqual(['invalid-schema']);
});

test('a cycle that nothing leads to is reported once', () => {
  const text = 'nodes: { a: { type: end }, b: { type: approval, next: c }, c: { type: approval, next: b } }';
  expect(codesOf(text)).toEqual(['unreachable-node']);
});

test("a decision's refused `next` does not make its choices unrouted as well", () => {
  expect(codesOf('nodes: { a: { type: decision, prompt: Which?, next: [], choices: { y: {}, n: {} } } }')).toEqual([
    'invalid-value',
  ]);
});

test('an `x-` key among the roles declares no role', () => {
  expect(codesOf('nodes: { a: { type: approval, approvers: [x-base] } }', 'roles: { x-base: [approve] }')).toEqual([
    'unknown-role',
  ]);
});

test.each([
  ['"${{ input.shop }}"', []],
  ['production', []],
  ['input.shop', ['invalid-value']],
])('the concurrency key %s gives %j', (key, codes) => {
  expect(codesOf(`concurrency: { key: ${key} }\nnodes: { a: { type: end } }`)).toEqual(codes);
});

test.each([
  'input: { n: INTEGER }\ntriggers: { t: { type: cron, schedule: "0 0 * * *", input: { n: 1 } } }\nnodes: { a: { type: end } }',
  'nodes: { a: { type: action, uses: http, with: { url: "https://a.example" }, output: { ok: bool }, ensures: nodes.a.ok } }',
  'nodes: { a: { type: follow-up, fields: { n: [1] }, next: b }, b: { type: end, output: "${{ nodes.a.n + 1 }}" } }',
])('a field whose schema is refused still counts as declared: %s', (text) => {
  expect(codesOf(text)).toEqual(['invalid-schema']);
});

test('a misspelt section of the settings still declares its names', () => {
  const text = 'nodes: { a: { type: approval, approvers: [finance], prompt: "${{ vars.ASK }}" } }';
  const settings = 'role: { finance: [approve] }\nvar: { ASK: Well }\nprincipals: { ana: { roles: [finance] } }';
  expect(codesOf(text, settings)).toEqual(['unknown-key', 'unknown-key']);
});

test("another language's name for a type is answered with JSON Schema's", () => {
  const { diagnostics } = compile({ 'p.yaml': 'input: { a: float, b: { type: List } }\nnodes: { a: { type: end } }' });
  expect(diagnostics.map(({ hint }) => hint)).toEqual(['did you mean `number`?', 'did you mean `array`?']);
});

test("another format's name for a key is answered with this one's, and the key is not missed as well", () => {
  const { diagnostics } = compile({ 'p.yaml': 'steps: { a: { type: end } }' });
  expect(diagnostics).toMatchObject([{ code: 'unknown-key', hint: 'did you mean `nodes`?' }]);
});
