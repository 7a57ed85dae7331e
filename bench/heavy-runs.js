// The heaviest runs that we could build within the limits, for the `fairness` benchmark.
const hole = (expression) => `\${{ ${expression} }}`;
const range = (length, item = (at) => at) => Array.from({ length }, (_, at) => item(at));
const set = (values, rest) => ({ type: 'action', uses: 'set', with: values, ...rest });
const loop = (values, rest) => ({ spin: set(values, { max_visits: 100_000, next: 'spin', ...rest }) });
const each = (nodes, concurrency = 1_000) => ({ each: { type: 'for-each', items: 'input.list', concurrency, nodes } });

/** Uses most of a step's budget on a list of 1,000. */
const SQUARE = hole('input.list.all(a, input.list.all(b, true))');
const list = range(1_000);

/** Each has `nodes` and an `input`. `meanwhile` is done again and again once the run has started. */
export const HEAVY_RUNS = {
  'A loop of empty steps': { nodes: loop({}) },
  'A loop of expressions that use the whole budget': { nodes: loop({ all: SQUARE }), input: { list } },
  'A loop of patterns': {
    nodes: loop({ found: hole("input.text.matches('a[ab]{20}c[de]')") }),
    input: { text: range(900_000, (at) => (Math.sin(at * at) > 0 ? 'a' : 'b')).join('') },
  },
  'A loop of schemas': {
    nodes: loop(
      { rows: hole('input.rows') },
      {
        output: {
          rows: { type: 'array', uniqueItems: true, items: { anyOf: [{ required: ['x'] }, { type: 'object' }] } },
        },
      },
    ),
    input: { rows: range(30_000, (id) => ({ id })) },
  },
  'A loop that writes out 50,000 numbers': { nodes: loop({ numbers: range(50_000, () => 0) }) },
  'Reading a long `history` for each item': {
    nodes: {
      fill: set({}, { max_visits: 2_000, next: { done: 'fill', exhausted: 'spin' } }),
      ...loop({ all: hole('input.list.all(a, size(history.fill) > 0)') }),
    },
    input: { list },
  },
  'Counting 1,000 `nodes` for each item': {
    nodes: {
      ...loop({ all: hole('input.list.all(a, size(nodes) >= 0)') }, { next: { done: 'spin', exhausted: 'n0' } }),
      ...Object.fromEntries(range(1_000, (at) => [`n${at}`, set({}, { next: at < 999 ? `n${at + 1}` : 'end' })])),
    },
    input: { list },
  },
  '1,000 items at once, each a loop of empty steps': { nodes: each(loop({})), input: { list } },
  '100 items at once, each using the whole budget': { nodes: each({ a: set({ all: SQUARE }) }, 100), input: { list } },
  '100 branches, each using the whole budget, paused and resumed': {
    nodes: {
      all: {
        type: 'parallel',
        branches: Object.fromEntries(range(100, (at) => [`b${at}`, { nodes: { [`n${at}`]: set({ all: SQUARE }) } }])),
      },
    },
    input: { list },
    async meanwhile({ post }, { id }) {
      for (const action of ['pause', 'resume']) await post(`/v1/runs/${id}/${action}?wait=0`, {}).catch(unlessEnded);
    },
  },
  '100 calls at once, each result using the whole budget': {
    nodes: each(
      { a: { type: 'action', uses: 'http', with: { url: hole('vars.ECHO_URL'), body: {} }, ensures: SQUARE } },
      100,
    ),
    input: { list },
  },
  'Collecting 16 MiB through three blocks': {
    nodes: range(2).reduce(
      (nodes, at) => ({ [`around${at}`]: { type: 'parallel', branches: { only: { nodes } } } }),
      each({ a: set({ text: hole('input.text') }) }, 1),
    ),
    input: { list: range(16), text: 'x'.repeat(1_000_000) },
    // Its last transition is the heaviest.
    wait: 60,
  },
  'Replies of 1 MiB': {
    nodes: { ask: { type: 'follow-up', fields: { rows: { type: 'array', items: { type: 'string' } } } } },
    meanwhile: ({ post }, { requests }) =>
      post(`/v1/requests/${requests[0].id}/reply`, { values: { rows: range(500_000, () => 0) } }).catch((error) => {
        if (!error.message.includes('INVALID_INPUT')) throw error;
      }),
  },
  'Listing 1,000 requests of one run, each showing 10 KB': {
    nodes: each({ ask: { type: 'follow-up', show: hole('input.text'), fields: { a: 'string' } } }),
    input: { list, text: 'x'.repeat(10_000) },
    async meanwhile({ get }) {
      for (const path of ['requests?limit=200', 'requests?order=urgent&limit=200', 'runs']) await get(`/v1/${path}`);
    },
  },
};

export function unlessEnded(error) {
  if (!error.message.includes('RUN_ENDED')) throw error;
}
