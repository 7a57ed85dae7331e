import { expect, test } from 'vitest';
import { layOut } from '../../src/compiler/views/layout.ts';
import { toMermaid } from '../../src/compiler/views/mermaid.ts';
import { countBoxes, pictureOf } from '../../src/compiler/views/picture.ts';
import { toSvg } from '../../src/compiler/views/svg.ts';
import { EXAMPLES } from '../support/examples.js';
import { agent, IN_APP, MODEL_SETTINGS, proposal } from '../support/models.js';
import { pipeline } from '../support/nodes.js';
import { projectOf, readFolder } from '../support/project.js';
import { graphOf } from './compilation.js';

const ODD = pictureOf(
  graphOf(`
    nodes:
      subgraph:
        type: decision
        prompt: Which?
        choices:
          '"]<b>&\`x\`%%': { next: graph }
          "end\\x07": { next: end }
      graph: { type: wait, for: 1s, max_visits: 2, next: { done: graph, exhausted: end } }`),
);

test("Mermaid holds users' words only in quotes, with their marks as entities", () => {
  expect(toMermaid(ODD).split('\n')).toEqual([
    'flowchart TD',
    '  n0(["p"])',
    '  n1{"subgraph<br/>decision, may ask"}',
    '  n2("graph<br/>waits 1s<br/>max visits: 2")',
    '  n3(["end"])',
    '  n4(["end"])',
    '  n0 --> n1',
    '  n1 -->|"#34;#93;#60;b#62;#38;#96;x#96;#37;#37;"| n2',
    '  n1 -->|"end"| n3',
    '  n2 -->|"done"| n2',
    '  n2 -.->|"exhausted"| n4',
  ]);
});

test("an SVG holds users' words as text, and needs nothing else", () => {
  const svg = toSvg(layOut(ODD), '<t>');
  expect(svg).toContain('>&#34;]&#60;b&#62;&#38;`x`%%</text>');
  expect(svg).toContain('prefers-color-scheme:dark');
  expect(svg).not.toMatch(/<b>|<t>|NaN|undefined|href|url\(|(?!\n)\p{Cc}/u);
});

test('a callee is opened at its first call only', () => {
  const { pipelines } = projectOf({
    'inner.yaml': 'nodes: { ok: { type: approval, next: act }, act: { type: action, uses: set, approved_by: ok } }',
    'outer.yaml': 'nodes: { a: { type: call, pipeline: inner, next: b }, b: { type: call, pipeline: inner } }',
  });
  const picture = pictureOf(pipelines.outer);
  const [, first, second] = picture.boxes;
  expect(first.inside.boxes[1]).toMatchObject({ gated: true, notes: ['set', 'approved by ok'] });
  expect(first.inside.arrows).toMatchObject([{ label: ['approved'], tone: 'approved' }]);
  expect([second.inside, countBoxes(picture)]).toEqual([undefined, 5]);
});

function expectTidy({ width, height, boxes, arrows }) {
  const things = [...boxes, ...arrows.map(({ label }) => label).filter((label) => label.height > 0)];
  for (const [index, a] of things.entries()) {
    const gaps = [a.x - a.width / 2, a.y - a.height / 2, width - a.x - a.width / 2, height - a.y - a.height / 2];
    expect(Math.min(...gaps)).toBeGreaterThan(-1);
    const overlaps = (b) =>
      Math.abs(a.x - b.x) < (a.width + b.width) / 2 && Math.abs(a.y - b.y) < (a.height + b.height) / 2;
    expect(things.slice(index + 1).filter(overlaps)).toEqual([]);
    if (a.inside) expectTidy(a.inside);
  }
}

test('no box or label overlaps another or leaves its frame', () => {
  const graphs = [EXAMPLES, readFolder('workflows')].flatMap((files) => {
    const sources = Object.entries(files).filter(([name]) => !name.includes('.test.'));
    return Object.values(projectOf(Object.fromEntries(sources)).pipelines);
  });
  for (const picture of [ODD, ...graphs.map((graph) => pictureOf(graph))]) expectTidy(layOut(picture));
});

test('models, commands and Change Requests are marked, behind an own action too', () => {
  const nodes = {
    edit: agent({ tools: ['shell'], can_ask: true }, { changes_code: true, next: 'test' }),
    test: { type: 'action', uses: 'unit', next: 'judge' },
    judge: { type: 'goal-check', goals: { good: { judge: 'It is good.' } }, next: 'open' },
    open: proposal(),
  };
  const { pipelines } = projectOf({
    'holdpoint.yaml': MODEL_SETTINGS,
    'actions/unit.yaml': 'uses: shell\nwith: { run: npm test }',
    'p.yaml': pipeline(nodes, IN_APP),
  });
  expect(pictureOf(pipelines.p).boxes.map(({ notes }) => notes)).toEqual([
    [],
    ['model: main/m1', 'tools: shell', 'may ask', 'changes code'],
    ['unit', 'command: npm test'],
    ['checks good', 'model: main/m1'],
    ['opens a Change Request'],
  ]);
});
