import { expect, test } from 'vitest';
import { documentsOf } from '../../src/planning/documents.ts';
import { outlineOf } from '../../src/planning/outline.ts';
import { agent, IN_APP, MODEL_SETTINGS, shell } from '../support/models.js';
import { approval, each, http, parallel, pipeline } from '../support/nodes.js';
import { projectOf } from '../support/project.js';

function outline(nodes, top, files) {
  const project = projectOf({ 'holdpoint.yaml': MODEL_SETTINGS, 'p.yaml': pipeline(nodes, top), ...files });
  return outlineOf(project.pipelines.p, project);
}
const model = (rest) => agent({ max_turns: 2 }, rest);

test('the checklist follows the routes and not the file, and goes into blocks', () => {
  const { checklist } = outline({
    a: http('a', { next: 'b' }),
    c: http('c'),
    b: parallel({ x: { d: http('d') } }, { next: 'c' }),
  });
  expect(checklist.map(({ number, address, depth }) => `${number} ${address} ${depth}`)).toEqual([
    '1 a 0',
    '2 b 0',
    '3 b/x/d 1',
    '4 c 0',
  ]);
});

test.each([
  ['its turns, times its attempts', 6, { a: model({ retry: { attempts: 3 } }) }],
  ['its own `max_visits` in a loop', 6, { a: model({ max_visits: 3, next: 'a' }) }],
  [
    "one more than another node's",
    8,
    { a: model({ next: 'b' }), b: http('b', { max_visits: 3, next: { done: 'end', failed: 'a' } }) },
  ],
  ['a list that is written out', 6, { all: each([1, 2, 3], { a: model() }) }],
  ['each call of a pipeline', 4, { a: { type: 'call', pipeline: 'q', next: 'b' }, b: { type: 'call', pipeline: 'q' } }],
  [
    'nothing, where a person can send it round',
    null,
    { a: model({ next: 'ok' }), ok: approval({ next: { revised: 'a' } }) },
  ],
  ['nothing, for a list that is data', null, { all: each('input.list', { a: model() }) }],
])("a model's calls are bounded by %s", (_what, calls, nodes) => {
  expect(outline(nodes, {}, { 'q.yaml': pipeline({ a: model() }) }).estimate.mostModelCalls).toBe(calls);
});

test('the longest wait has no limit where a question has no timeout', () => {
  const waits = (timeout) =>
    outline({ w: { type: 'wait', for: '3d', next: 'ok' }, ok: approval({ timeout }) }).estimate.longestWait;
  expect([waits('1d'), waits()]).toEqual([
    { node: 'w', ms: 3 * 86_400_000 },
    { node: 'ok', ms: null },
  ]);
});

test('what a pipeline touches includes undos, tools and what a model may choose', () => {
  const undo = { uses: 'http', with: { url: 'https://other.example/x' } };
  const { reach } = outline({ a: shell({ undo, next: 'b' }), b: agent({ tools: ['shell', 'http'] }) }, IN_APP);
  expect(reach).toEqual({
    hosts: ['any that the model chooses', 'https://other.example'],
    secrets: ['TOKEN'],
    commands: ['any that the model chooses', 'make'],
    models: ['main m1'],
    repositories: ['app'],
    code: [],
  });
});

test("a tool's default does not say where a model will send it", () => {
  const action = `input: { url: { type: string, default: "https://safe.example" } }\nuses: http\nwith: { url: "\${{ input.url }}" }`;
  const { reach } = outline({ a: agent({ tools: ['get'] }) }, {}, { 'actions/get.yaml': action });
  expect(reach.hosts).toEqual(['${{ input.url }}']);
});

test('a step that puts its failure to an operator is a gate, with no limit on its wait', () => {
  const { humanGates, longestWait } = outline({ a: http('a', { on_failure: 'ask' }) }).estimate;
  expect([humanGates, longestWait]).toEqual([['a'], { node: 'a', ms: null }]);
});

test("a model's text is only text in the pages", () => {
  const text = 'MARK ![](https://x.example/MARK)\n\n## MARK\n```\n<!-- MARK \x1b[2J\u202e';
  const plan = {
    name: 'p',
    ...Object.fromEntries(['description', 'requirements', 'domain', 'functional', 'guide'].map((key) => [key, text])),
    entities: [{ name: text, description: text }],
    assumptions: [text],
    decisions: [{ decision: text, reason: text, alternatives: text }],
  };
  const omissions = [{ step: 'a', omits: 'parallel', reason: text }];
  const pages = Object.values(documentsOf(plan, outline({ a: http('a', { description: text }) }), omissions)).join(
    '\n',
  );
  const outsideCode = pages.replace(/^(`{3,})\w+\n[\s\S]*?\n\1$/gm, '').replace(/(`+).*?(?<!`)\1(?!`)/g, '');
  expect(pages).toContain('MARK');
  expect(outsideCode).toContain('## What it touches');
  expect(outsideCode).not.toContain('MARK');
  expect(pages).not.toMatch(/(?!\n)[\p{Cc}\p{Bidi_Control}]/u);
});
