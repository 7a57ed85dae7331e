import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { withLines } from '../../src/compiler/editing/lines.ts';
import { addNode, deleteNode, renameNode, STARTERS, setRoute } from '../../src/compiler/editing/node-edits.ts';
import { placesOf, waysOf } from '../../src/compiler/editing/outline.ts';
import { sketchOf } from '../../src/compiler/editing/sketch.ts';
import { compileProject } from '../../src/compiler/project.ts';

const placeIn = (text, name) => placesOf(parse(text)).find((place) => place.name === name);
const codesOf = (text) =>
  compileProject([{ file: 'p.yaml', path: 'p.yaml', bytes: Buffer.from(text) }]).diagnostics.map(({ code }) => code);

const TEXT = `holdpoint: 1
nodes:
  ok: { type: approval, next: { approved: work, rejected: tell } }
  tell: { type: action, uses: set }
  work:
    type: for-each
    items: nodes.ok.by
    nodes:
      pay:
        type: action
        uses: set
        approved_by: ok
        with: { when: nodes.ok, by: "nodes.ok: \${{ nodes.?ok.by.orValue([]) + ['nodes.ok'] }}" }
`;

test('a renamed node is followed by edges, gates and expressions, and not by text that looks like them', () => {
  const after = renameNode(TEXT, placeIn(TEXT, 'ok'), 'signed');
  expect(after).toBe(TEXT.replace(/(?<= {2}|items: nodes\.|by: |\?)ok/g, 'signed'));
  expect(codesOf(after)).toEqual([]);
  expect(() => renameNode(TEXT, placeIn(TEXT, 'ok'), 'tell')).toThrow('There is a `tell` already.');
  expect(() => renameNode(TEXT, placeIn(TEXT, 'ok'), 'end')).toThrow('An id is');
});

test('deleting a node mends the way through it, but never turns a rejection into a success', () => {
  const without = (name) => deleteNode(TEXT, placeIn(TEXT, name));
  expect(parse(without('work')).nodes.ok.next).toEqual({ approved: 'end', rejected: 'tell' });
  expect(parse(without('ok')).start).toBe('work');
  expect(codesOf(without('tell'))).toEqual(['unknown-target']);
});

test.each(Object.keys(STARTERS).filter((type) => type !== 'call'))('a new %s compiles, inside a block too', (type) => {
  const after = placeIn(TEXT, 'work/pay');
  expect(codesOf(addNode(TEXT, after.body, 'fresh', type, after))).toEqual([]);
});

test("routing a decision's timeout keeps the target that its choices shared", () => {
  const text = 'nodes:\n  pick: { type: decision, choices: { a: {}, b: { next: end } }, next: on }\n';
  const { path, node } = placeIn(text, 'pick');
  const timeout = waysOf(node).find(({ outcome }) => outcome === 'timeout');
  expect(parse(setRoute(text, path, timeout, 'late')).nodes.pick).toEqual({
    type: 'decision',
    choices: { a: { next: 'on' }, b: { next: 'end' } },
    next: { timeout: 'late' },
  });
});

test('a draft of any shape has a picture whose arrows join its boxes', () => {
  const nodes = {
    a: null,
    b: { type: 'constructor' },
    c: { type: 'parallel', branches: { x: 1 }, next: [3, { to: 'gone' }] },
  };
  const { boxes, arrows } = sketchOf({ start: 'c', nodes }, 'p');
  const titleOf = (id) => boxes.find((box) => box.id === id).title;
  expect(arrows.map(({ from, to }) => [titleOf(from), titleOf(to)])).toEqual([
    ['p', 'c'],
    ['c', 'gone'],
  ]);
});

test('typing in the raw text keeps the mark, and the ends of other lines', () => {
  expect(withLines('\uFEFFa\r\nb\nc\r\nd\n', 'a\nb\nx\ny\nd\n')).toBe('\uFEFFa\r\nb\nx\r\ny\r\nd\n');
});
