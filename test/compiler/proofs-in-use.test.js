import { expect, test } from 'vitest';
import { stringify } from 'yaml';
import { SETTINGS } from '../support/engine.js';
import { approval, each, end, http, parallel, pipeline } from '../support/nodes.js';
import { compile } from '../support/project.js';

const optional = (type) => ({ type, optional: true });
const record = (properties, required) => ({ type: 'object', properties, required });
const LINE = record({ id: { type: 'string' }, note: { type: 'string' }, paid: { type: 'boolean' } }, ['id', 'paid']);
const input = {
  n: 'number',
  limit: 'number',
  flag: 'boolean',
  tier: { enum: ['free', 'pro'] },
  note: optional('string'),
  rush: optional('boolean'),
  lines: { type: 'array', items: LINE },
  any: {},
};
const WHO = { type: 'object', properties: { id: { type: 'string' }, age: { type: 'number' } }, required: ['id'] };
const WHY = { ok: 'boolean', why: { type: 'string', when: '!fields.ok' } };
const FILES = {
  'holdpoint.yaml': SETTINGS,
  'maybe.yaml': pipeline({ a: http('a', { on_failure: 'ask' }) }),
  'quote.yaml': pipeline(
    {
      size: {
        type: 'decision',
        choices: { low: { when: 'input.tier == "free"', next: 'low' }, high: { next: 'high' } },
      },
      low: { type: 'end', output: { price: 1 } },
      high: { type: 'end', output: { price: 2, terms: '${{ input.tier }}' } },
    },
    {
      input: {
        tier: { enum: ['free', 'pro'], default: 'free' },
        who: { ...WHO, optional: true },
        ids: { type: 'array', items: { type: 'string' }, optional: true },
      },
    },
  ),
};

const hole = (expression) => `\${{ ${expression} }}`;
const set = (values, rest) => ({ type: 'action', uses: 'set', with: values, ...rest });
const when = (test, to, otherwise = 'end') => [{ when: test, to }, { to: otherwise }];
const send = (expression, rest) => ({
  ...http('x', rest),
  with: { url: 'https://shop.example/', body: hole(expression) },
});
const ask = (fields, rest) => ({ type: 'follow-up', fields, ...rest });
const quote = (given, rest) => ({ type: 'call', pipeline: 'quote', with: given, ...rest });

const WAITING_ARM = {
  s: set({}, { next: when('input.flag', 'a', 'w') }),
  a: http('a'),
  w: { type: 'wait', for: '1s' },
};

/** Each is a pipeline with one part left open. */
const SHAPES = {
  read: (read) => ({ e: end(read) }),
  skip: (test, read) => ({ a: http('a', { skip_if: test, next: 'e' }), e: end(read) }),
  edge: (test, read) => ({ a: http('a', { output: { id: 'string' }, next: when(test, 'e') }), e: end(read) }),
  branch: (test, read) => ({ s: set({}, { next: when(test, 'a', 'e') }), a: http('a', { next: 'e' }), e: end(read) }),
  tiers: (read) => ({
    s: set(
      {},
      { next: [{ when: "input.tier == 'free'", to: 'a' }, { when: "input.tier == 'pro'", to: 'b' }, { to: 'e' }] },
    ),
    a: http('a', { next: 'e' }),
    b: http('b', { next: 'e' }),
    e: end(read),
  }),
  either: (test, read) => ({
    a: http('a', { skip_if: 'input.flag', next: 'b' }),
    b: http('b', { skip_if: 'input.n > 1', next: when(test, 'e') }),
    e: end(read),
  }),
  field: (test, read) => ({
    q: ask({ ok: 'boolean', n: 'number', why: { type: 'string', when: test } }, { next: 'e' }),
    e: end(read),
  }),
  item: (test, read) => ({
    l: each('input.lines', { s: set({}, { next: when(test, 'e') }), e: end(read) }, { as: 'line' }),
  }),
  'item in a branch': (test, read) => ({
    l: each('input.lines', { s: set({}, { next: when(test, 'p') }), p: parallel({ one: { e: end(read) } }) }),
  }),
  'inner item': (test, read) => ({
    l: each(
      'input.lines',
      { s: set({}, { next: when(test, 'm') }), m: each('input.lines', { e: end(read) }) },
      { as: 'outer' },
    ),
  }),
  'skipped item': (test, read) => ({
    l: each('input.lines', { a: http('a', { skip_if: test, next: 'e' }), e: end(read) }, { as: 'line' }),
  }),
  'guarded block': (test, read) => ({
    a: http('a', { skip_if: 'input.flag', next: when(test, 'p') }),
    p: parallel({ one: { l: each('input.lines', { e: end(read) }) }, two: { b: http('b') } }),
  }),
  results: (read) => ({
    p: parallel(
      { one: { l: each('input.lines', { a: http('a', { output: { id: 'string' } }) }) }, two: { b: approval() } },
      { next: 'e' },
    ),
    e: end(read),
  }),
  'skipped branch': (read) => ({
    p: parallel({ one: { a: http('a', { skip_if: 'input.flag' }) }, two: { b: http('b') } }, { next: 'e' }),
    e: end(read),
  }),
  'skipped items': (read) => ({
    l: each('input.lines', { a: http('a', { skip_if: 'item.paid' }) }, { next: 'e' }),
    e: end(read),
  }),
  'skipped twice': (read) => ({
    l: each(
      'input.lines',
      {
        s: set({}, { next: when('item.paid', 'a', 'b') }),
        a: http('a', { skip_if: 'input.flag' }),
        b: http('b', { skip_if: 'input.n > 1' }),
      },
      { next: 'e' },
    ),
    e: end(read),
  }),
  'skipped in items': (read) => ({
    l: each('input.lines', { p: parallel({ one: { a: http('a', { skip_if: 'item.paid' }) } }) }, { next: 'e' }),
    e: end(read),
  }),
  'skipped in an item': (read) => ({
    l: each('input.lines', {
      p: parallel({ one: { a: http('a', { skip_if: 'item.paid' }) } }, { next: 'm' }),
      m: each('input.lines', { b: http('b', { skip_if: 'item.paid' }) }, { next: 'e' }),
      e: end(read),
    }),
  }),
  'forgiven items': (read) => ({
    l: each('input.lines', { a: http('a', { next: { failed: 'end' } }) }, { next: 'e' }),
    e: end(read),
  }),
  'unanswered branch': (read) => ({
    p: parallel({ one: { q: ask(WHY, { timeout: '1h', next: { timeout: 'end' } }) } }, { next: 'e' }),
    e: end(read),
  }),
  'waiting arm': (read) => ({
    p: parallel({ one: WAITING_ARM }, { next: 'e' }),
    e: end(read),
  }),
  'skipped callee': (read) => ({ c: { type: 'call', pipeline: 'maybe', next: 'e' }, e: end(read) }),
  rescue: (read) => ({ l: each('input.lines', { a: http('a') }, { next: { done: 'e', failed: 'e' } }), e: end(read) }),
  revise: (read) => ({
    draft: send(read, { next: 'good' }),
    good: {
      type: 'goal-check',
      goals: { long: { check: 'size(nodes.draft) > 9' } },
      max_visits: 3,
      next: { met: 'review', unmet: 'draft' },
    },
    review: approval({ next: { approved: 'end', revised: 'draft' } }),
  }),
  retry: (read) => ({
    a: http('a', { max_visits: 3, next: { done: 'end', failed: 'pause', exhausted: 'e' } }),
    pause: { type: 'wait', for: '1m', next: 'a' },
    e: end(read),
  }),
  poll: (read) => ({
    a: http('a', { max_visits: 3, next: { done: when('nodes.a.ready', 'b', 'a'), exhausted: 'e' } }),
    b: http('b', { next: 'e' }),
    e: end(read),
  }),
  again: (read) => ({
    a: http('a', { max_visits: 2, next: { done: 'b', failed: 'e' } }),
    b: http('b', { next: 'a' }),
    e: end(read),
  }),
  undo: (read) => ({
    a: http('a', { skip_if: '!has(input.note)', undo: { uses: 'http', with: send(read).with }, next: 'b' }),
    b: http('b'),
  }),
  fallback: (read) => ({
    a: http('a', { next: { done: 'e', failed: 'b' } }),
    b: http('b', { next: 'e' }),
    e: end(read),
  }),
  flagged: (read) => ({
    a: http('a', { skip_if: 'input.flag', next: 's' }),
    s: set({ ran: hole('has(nodes.a)'), noted: hole('has(input.note) && input.n > 1') }, { next: 'e' }),
    e: end(read),
  }),
  unmet: (read) => ({
    a: http('a', { next: { done: 'g', failed: 'g' } }),
    g: { type: 'goal-check', goals: { worked: { check: 'has(nodes.a)' } }, next: { unmet: 'e' } },
    e: end(read),
  }),
  answers: (read) => ({ l: each('input.lines', { q: ask(WHY) }, { next: 'e' }), e: end(read) }),
  partial: (read) => ({ q: ask(WHY, { allow_partial: true, next: 'e' }), e: end(read) }),
  'partial item': (read) => ({
    l: each('input.lines', { q: ask(WHY, { max_rounds: 2 }) }, { next: 'e' }),
    e: end(read),
  }),
  call: (read) => ({ c: quote({}, { next: 'e' }), e: end(read) }),
  given: (values) => ({ c: quote(values) }),
  // Forty conditions on the way make more paths than can be tried.
  far: (read) => ({
    a: http('a', { skip_if: 'input.flag', next: 'n0' }),
    ...Object.fromEntries(
      Array.from({ length: 40 }, (_, at) => [
        `n${at}`,
        http('n', { skip_if: `input.any.no${at}`, next: `n${at + 1}` }),
      ]),
    ),
    n40: end(read),
  }),
};

const [ABSENT, UNKNOWN, MISMATCH] = ['maybe-not-run', 'unknown-field', 'type-mismatch'];

// The shape, what all its cases share, a correct last part, a faulty one, and the fault.
test.each([
  ['skip', '!input.flag', 'input.flag != false ? nodes.a : 0', 'input.flag != true ? nodes.a : 0'],
  ['skip', 'input.flag != true', 'input.flag != false ? nodes.a : 0', 'input.flag == false ? nodes.a : 0'],
  ['skip', "input.tier != 'pro'", "input.tier != 'free' ? nodes.a : 0", "input.tier != 'pro' ? nodes.a : 0"],
  [
    'skip',
    'input.?rush.orValue(false)',
    'input.?rush.orValue(false) ? 0 : nodes.a',
    'input.?rush.orValue(true) ? nodes.a : 0',
  ],
  [
    'skip',
    'input.?rush.orValue(false)',
    'has(input.rush) && input.rush ? 0 : nodes.a',
    'has(input.rush) ? nodes.a : 0',
  ],
  ['skip', 'size(input.lines) == 0', 'input.lines.size() >= 1 ? nodes.a : 0', 'size(input.lines) >= 0 ? nodes.a : 0'],
  ['skip', 'input.lines == []', 'size(input.lines) > 0 ? nodes.a : 0', 'size(input.lines) < 2 ? nodes.a : 0'],
  ['skip', 'input.n <= 100', 'input.n > 1000 ? nodes.a : 0', 'input.n >= 100 ? nodes.a : 0'],
  ['skip', 'input.n < 100', 'input.n == 100.0 ? nodes.a : 0', 'input.n > 99 ? nodes.a : 0'],
  ['skip', 'input.n < input.limit', 'input.limit <= input.n ? nodes.a : 0', 'input.limit >= input.n ? nodes.a : 0'],
  ['skip', 'has(input.note) == false', 'has(input.note) ? nodes.a : 0', 'has(input.note) ? 0 : nodes.a'],
  [
    'skip',
    'input.flag',
    'cel.bind(ran, has(nodes.a), ran ? nodes.a : 0)',
    'cel.bind(ran, has(nodes.a), ran ? 0 : nodes.a)',
  ],
  [
    'branch',
    '(input.flag || input.n > 1) && input.limit > 0',
    '(input.flag || input.n > 1) && input.limit > 0 ? nodes.a : 0',
    'input.flag || input.n > 1 ? nodes.a : 0',
  ],
  ['branch', "input.tier in ['pro']", "input.tier != 'free' ? nodes.a : 0", "input.tier != 'pro' ? nodes.a : 0"],
  ['edge', 'has(nodes.a.extra)', 'nodes.a.extra', 'nodes.a.extr', UNKNOWN],
  ['edge', '!has(nodes.a.extra)', 'nodes.a.id', 'nodes.a.extra'],
  ['edge', "has(input.note) ? input.note != '' : false", 'input.note', 'input.rush'],
  ['either', 'has(nodes.a) || has(nodes.b)', 'has(nodes.a) ? nodes.a : nodes.b', 'nodes.a'],
  ['either', 'has(nodes.a) || has(nodes.b)', 'input.n > 1 ? nodes.a : 0', 'input.n > 0 ? nodes.a : 0'],
  ['field', 'fields.ok', 'nodes.q.ok != false ? nodes.q.why : 0', 'nodes.q.ok != true ? nodes.q.why : 0'],
  ['field', 'fields.ok == false', 'nodes.q.ok ? 0 : nodes.q.why', 'nodes.q.ok ? nodes.q.why : 0'],
  ['field', 'fields.n > 5 || !fields.ok', 'nodes.q.n > 10 ? nodes.q.why : 0', 'nodes.q.n > 1 ? nodes.q.why : 0'],
  ['item', 'has(item.note)', 'line.note', 'line.nte', UNKNOWN],
  ['item', 'has(line.note)', 'item.note', 'input.lines[0].note'],
  ['item', 'has(item.sku)', 'line.sku', 'line.note'],
  ['item', 'true', 'has(item.note) ? line.note : 0', 'input.lines.map(item, has(item.note) ? line.note : 0)'],
  ['item in a branch', 'has(item.note)', 'item.note', 'input.note'],
  ['inner item', 'has(item.note)', 'outer.note', 'item.note'],
  ['skipped item', 'item.paid', 'line.paid ? 0 : nodes.a', 'line.paid ? nodes.a : 0'],
  ['skipped item', 'index == 0', 'index > 0 ? nodes.a : 0', 'index < 1 ? nodes.a : 0'],
  ['guarded block', '!input.flag', 'nodes.a', 'nodes.p'],
])('%s with %s: %s is accepted, and %s is not', (shape, shared, correct, faulty, code = ABSENT) => {
  expect([codesOf(SHAPES[shape](shared, correct)), codesOf(SHAPES[shape](shared, faulty))]).toEqual([[], [code]]);
});

test.each([
  ['read', 'input.lines.map(l, has(l.note), l.note)', 'input.lines.map(l, l.note)'],
  ['read', 'input.lines.filter(l, has(l.note)).map(m, m.note)', 'input.lines.filter(l, l.paid).map(m, m.note)'],
  [
    'read',
    'input.lines.all(l, has(l.note)) ? input.lines.map(l, l.note) : 0',
    'input.lines.exists(l, has(l.note)) ? input.lines.map(l, l.note) : 0',
  ],
  ['read', 'has(input.lines[0].note) ? input.lines[0].note : 0', 'has(input.lines[0].note) ? input.lines[1].note : 0'],
  ['read', 'cel.bind(l, input.lines[0], has(input.lines[0].note) ? l.note : 0)', 'cel.bind(l, input.lines[0], l.note)'],
  ['tiers', 'has(nodes.a) ? nodes.a : nodes.b', 'has(nodes.a) ? nodes.b : 0'],
  ['results', 'nodes.p.one.map(r, r.id) + nodes.p.two.by', 'nodes.p.one.map(r, r.idd)', UNKNOWN],
  ['skipped branch', '[nodes.p.one, nodes.p.two.id]', 'nodes.p.one.id'],
  ['skipped branch', 'nodes.p.one != null ? nodes.p.one.id : 0', 'nodes.p.two != null ? nodes.p.one.id : 0'],
  ['skipped branch', 'input.flag ? 0 : nodes.p.one.id', 'input.flag ? nodes.p.one.id : 0'],
  ['skipped branch', 'has(nodes.p.one.id) ? nodes.p.one.name : 0', 'has(nodes.p.one) ? nodes.p.one.name : 0'],
  ['skipped items', 'nodes.l.filter(r, r != null).map(r, r.id)', 'nodes.l.map(r, r.id)'],
  ['skipped items', 'nodes.l.map(r, r == null ? 0 : r.id)', 'nodes.l[0].id'],
  ['skipped items', 'nodes.l.all(r, r != null) ? nodes.l.map(r, r.id) : []', 'nodes.l != null ? nodes.l[0].id : 0'],
  ['skipped items', 'null in nodes.l ? [] : nodes.l.map(r, r.id)', 'null in nodes.l ? nodes.l.map(r, r.id) : []'],
  [
    'skipped items',
    'nodes.l.exists(r, r == null) ? 0 : nodes.l[0].id',
    'nodes.l.exists(r, r == null) ? nodes.l[0].id : 0',
  ],
  [
    'skipped branch',
    'has(nodes.p.one.id) || has(nodes.p.one.key) ? nodes.p.one.name : 0',
    'has(nodes.p.one.id) || has(nodes.p.two.key) ? nodes.p.one.name : 0',
  ],
  ['skipped twice', 'input.flag || input.n > 1 ? 0 : nodes.l[0].id', 'input.flag ? 0 : nodes.l[0].id'],
  [
    'skipped in items',
    'nodes.l.filter(r, r.one != null).map(r, r.one.id)',
    'nodes.l.filter(r, r != null).map(r, r.one.id)',
  ],
  ['skipped in an item', 'item.paid ? 0 : nodes.p.one.id', 'item.paid ? 0 : nodes.m[0].id'],
  ['forgiven items', 'nodes.l.map(r, r.?id.orValue(0))', 'nodes.l.map(r, r.id)'],
  ['forgiven items', 'nodes.l.all(r, has(r.id)) ? nodes.l[0].name : 0', 'nodes.l[0].name'],
  [
    'forgiven items',
    'size(nodes.l.filter(r, r == null)) == 0 ? nodes.l[0].id : 0',
    'size(nodes.l) > 0 ? nodes.l[0].id : 0',
  ],
  ['forgiven items', 'nodes.l.filter(r, type(r) == map).map(r, r.id)', 'nodes.l.filter(r, input.flag).map(r, r.id)'],
  ['waiting arm', 'input.flag ? nodes.p.one.id : 0', 'input.flag ? 0 : nodes.p.one.id'],
  ['unanswered branch', 'nodes.p.one != null && nodes.p.one.ok', 'nodes.p.one.ok'],
  ['skipped callee', 'nodes.c == null ? 0 : nodes.c.id', 'nodes.c.id'],
  ['rescue', 'has(errors.l) ? errors.l.index : size(nodes.l)', 'size(nodes.l)'],
  ['revise', "visits.draft > 1 ? nodes.good.feedback : ''", "visits.draft > 1 ? nodes.review.comment : ''"],
  ['revise', "visits.draft == 1 || input.flag ? '' : nodes.draft", 'visits.draft == 1 || input.flag ? nodes.draft : 0'],
  [
    'revise',
    "has(nodes.good) && nodes.good.met ? nodes.review.comment : ''",
    "has(nodes.good) ? nodes.review.comment : ''",
  ],
  [
    'revise',
    "history.review.filter(h, h.outcome == 'revised')",
    "history.review.filter(h, h.outcome == 'revise')",
    MISMATCH,
  ],
  ['retry', 'errors.a.message', 'nodes.a'],
  ['poll', 'has(errors.a) ? nodes.a : nodes.b', 'nodes.b'],
  ['again', 'visits.a > 1 ? nodes.b : 0', 'has(nodes.b) ? nodes.a : 0'],
  ['fallback', 'nodes.?a.orValue(nodes.b)', 'nodes.?a.id.orValue(nodes.b)'],
  ['fallback', 'nodes.?b.orValue(nodes.a)', 'errors.?a.orValue(nodes.b)'],
  ['flagged', 'nodes.s.ran ? nodes.a : 0', 'nodes.s.ran ? 0 : nodes.a'],
  ['flagged', 'nodes.s.noted ? input.note : 0', 'nodes.s.noted ? 0 : input.note'],
  ['unmet', 'errors.a.message', 'nodes.a'],
  ['answers', 'nodes.l.map(r, !r.ok, r.why)', 'nodes.l.map(r, r.ok, r.why)'],
  ['answers', 'nodes.l.filter(r, !r.ok).map(r, r.why)', 'nodes.l.filter(r, r.ok).map(r, r.why)'],
  ['partial', 'nodes.q.ok ? 0 : nodes.q.why', 'nodes.q.why'],
  ['partial item', 'nodes.l.map(r, r.ok)', 'nodes.l.map(r, r.why)'],
  ['undo', '[nodes.a, input.note]', 'nodes.b'],
  ['call', 'nodes.c.price', 'nodes.c.prize', UNKNOWN],
  ['call', 'has(nodes.c.terms) ? nodes.c.terms : 0', 'nodes.c.trms', UNKNOWN],
  ['given', { who: { id: hole('string(input.n)') } }, { who: { id: hole('input.n') } }, MISMATCH],
  ['given', { who: { id: 'x', age: hole('input.n') } }, { who: { age: hole('input.n') } }, MISMATCH],
  ['given', { ids: hole('input.lines.map(l, l.id)') }, { ids: hole('input.lines') }, MISMATCH],
  ['given', { tier: hole("input.flag ? 'pro' : 'free'") }, { tier: hole("input.flag ? 'paid' : 'gratis'") }, MISMATCH],
  ['far', 'input.flag ? 0 : nodes.a', 'nodes.a'],
])('%s: %j is accepted, and %j is not', (shape, correct, faulty, code = ABSENT) => {
  expect([codesOf(SHAPES[shape](correct)), codesOf(SHAPES[shape](faulty))]).toEqual([[], [code]]);
});

test.each([
  ["input.?note.orValue('')", []],
  ['input.note', [ABSENT]],
  ["input.count + '1'", [MISMATCH]],
])("in a team's own action, %s gives %j", (read, codes) => {
  const action = { input: { count: 'number', note: optional('string') }, uses: 'http', with: send(read).with };
  const { diagnostics } = compile({ 'actions/tell.yaml': stringify(action) });
  expect(diagnostics.map(({ code }) => code)).toEqual(codes);
});

function codesOf(nodes) {
  return compile({ ...FILES, 'p.yaml': pipeline(nodes, { input }) }).diagnostics.map(({ code }) => code);
}

test('an answer that is given two calls deep, after the approval, spoils it', () => {
  const { diagnostics } = compile({
    'ask.yaml': 'nodes: { sum: { type: follow-up, prompt: How much?, fields: { n: number } } }',
    'middle.yaml': 'nodes: { down: { type: call, pipeline: ask } }',
    'top.yaml': `
      nodes:
        ok: { type: approval, next: deep }
        deep: { type: call, pipeline: middle, next: pay }
        pay: { type: action, uses: set, approved_by: ok, with: { n: "\${{ nodes.deep.n }}" } }`,
  });
  expect(diagnostics).toMatchObject([{ code: 'gate-bypassed', message: expect.stringContaining('reads `deep`') }]);
});
