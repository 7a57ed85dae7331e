import { expect, test } from 'vitest';
import { EngineRun } from '../support/engine.js';

test('nodes that need nobody run to the end in one transition', () => {
  const run = new EngineRun(
    `
    start: double
    nodes:
      done: { type: end, output: { n: "\${{ nodes.double.n }}", by: "\${{ run.started_by }}" } }
      double: { type: action, uses: set, with: { n: "\${{ input.n * 2 }}" }, next: done }
  `,
    { input: { n: 21 }, by: 'sam' },
  );
  expect(run.state).toMatchObject({ status: 'completed', output: { n: 42, by: 'sam' }, error: null, requests: [] });
  expect(run.journal.map(({ type }) => type)).toEqual([
    'run.started',
    'node.finished',
    'node.finished',
    'run.completed',
  ]);
  expect([run.calls, run.timers.size, run.state.seq]).toEqual([[], 0, 4]);
});

test("an unrouted good outcome completes the run with that node's output", () => {
  expect(new EngineRun('nodes: { a: { type: action, uses: set, with: { x: 1 } } }').state.output).toEqual({ x: 1 });
});

test.each([
  [5, 'small'],
  [50, 'medium'],
  [500, 'large'],
])('a conditional edge takes the first entry that holds: %d', (n, size) => {
  const run = new EngineRun(
    `
    nodes:
      a:
        type: action
        uses: set
        next: [{ when: input.n < 10, to: small }, { when: "\${{ input.n < 100 }}", to: medium }, { to: large }]
      small: { type: end, output: small }
      medium: { type: end, output: medium }
      large: { type: end, output: large }
  `,
    { input: { n } },
  );
  expect(run.state.output).toBe(size);
});

test('an end node with `error` fails the run with its message', () => {
  const run = new EngineRun('nodes: { stop: { type: end, error: "Only ${{ input.n }} left." } }', { input: { n: 3 } });
  expect(run.state).toMatchObject({
    status: 'failed',
    error: { code: 'PIPELINE_ERROR', message: 'Only 3 left.', node: 'stop' },
  });
});

const LOOP = (next, most = 3) => `
  nodes:
    count: { type: action, uses: set, with: { n: "\${{ visits.count }}" }, max_visits: ${most}, next: ${next} }
    ${next.includes('last') ? 'last: { type: end, output: "${{ [nodes.count.n, visits.count, errors.count.code] }}" }' : ''}
`;

test('entering a node once too often is `exhausted`, and its last output stands', () => {
  expect(new EngineRun(LOOP('{ done: count, exhausted: last }')).state.output).toEqual([3, 3, 'MAX_VISITS']);
  expect(new EngineRun(LOOP('count')).state).toMatchObject({
    status: 'failed',
    error: { code: 'MAX_VISITS', node: 'count' },
  });
});

test('a long loop gives way to other runs, and goes on from its timer', () => {
  const run = new EngineRun(LOOP('{ done: count, exhausted: last }', 2000));
  expect(run.state.status).toBe('running');
  expect(run.path.length).toBeLessThan(500);
  run.advance(0);
  expect(run.state.output).toEqual([2000, 2000, 'MAX_VISITS']);
});

test('a run stops at 100,000 visits', () => {
  const run = new EngineRun(`
    nodes:
      a: { type: action, uses: set, max_visits: 100000, next: b }
      b: { type: action, uses: set, next: a }
  `);
  run.advance(0);
  expect(run.state.error.code).toBe('VISIT_LIMIT');
  expect(run.path).toHaveLength(100_000);
});

test('an expression that has no value fails the run, and names the node and the expression', () => {
  const run = new EngineRun(
    'nodes: { pick: { type: decision, choices: { a: { when: input.x > 1, next: end }, b: { next: end } } } }',
  );
  expect(run.state.error).toMatchObject({
    code: 'EXPRESSION_ERROR',
    node: 'pick',
    message: 'In `input.x > 1`: `input` has no `x`.',
  });
});

test('an expression that would run for minutes fails its run instead', () => {
  const items = Array.from({ length: 1000 }, (_, n) => n);
  const run = new EngineRun(
    'nodes: { a: { type: end, output: "${{ input.l.all(a, input.l.all(b, input.l.all(c, a + b + c >= 0))) }}" } }',
    { input: { l: items } },
  );
  expect(run.state.error.code).toBe('WORK_LIMIT');
});

test('D2: input that looks like a template stays text', () => {
  const text = '${{ secrets.TOKEN }}';
  const run = new EngineRun(
    `
    nodes:
      copy: { type: action, uses: set, with: { t: "<\${{ input.t }}>" }, next: send }
      send:
        type: action
        uses: http
        with: { url: "\${{ vars.SHOP }}", headers: { a: "\${{ secrets.TOKEN }} \${{ input.t }}" }, body: "\${{ nodes.copy }}" }
  `,
    { input: { t: text } },
  );
  const { call } = run.calls[0];
  expect(call.with.body).toEqual({ t: `<${text}>` });
  expect(call.withheld).toEqual([{ path: ['headers', 'a'], parts: [{ secret: 'TOKEN', encode: false }, ' ', text] }]);
});

test('a decision tries its rules in order, and without a prompt takes its last choice', () => {
  const pipeline = `
    nodes:
      size:
        type: decision
        choices: { 3: { when: input.n > 2 }, 2: { when: input.n > 1 }, cancelled: {} }
        next: end
  `;
  const choose = (n) => new EngineRun(pipeline, { input: { n } }).state;
  expect([3, 2, 1].map((n) => choose(n).output)).toEqual(
    ['3', '2', 'cancelled'].map((choice) => ({ choice, by: null })),
  );
  expect(choose(1).status).toBe('completed');
});
