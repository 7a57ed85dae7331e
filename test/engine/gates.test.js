import { expect, test } from 'vitest';
import { EngineRun } from '../support/engine.js';
import { APPROVE, approval, called, each, end, http, pipeline } from '../support/nodes.js';
import { compile } from '../support/project.js';

// The compiler refuses the faulty ones, so their gate is put into the graph afterwards.
const gated = (nodes) => new EngineRun(pipeline(nodes), { gates: { pay: 'ok' } });
const set = (value, next) => ({ type: 'action', uses: 'set', with: { value }, next });
const question = (next) => ({ type: 'follow-up', fields: { amount: 'number' }, next });
const ending = (run) => [run.state.error?.code, run.state.error?.message, called(run)];

test('an approval does not serve once something that it showed has been computed again', () => {
  const run = gated({
    price: { ...set('${{ visits.price }}', [{ when: 'visits.price == 1', to: 'ok' }, { to: 'pay' }]), max_visits: 2 },
    ok: approval({ show: '${{ nodes.price }}', next: 'price' }),
    pay: http('pay'),
  });
  run.reply(APPROVE);
  expect(ending(run)).toEqual(['NOT_APPROVED', expect.stringContaining('`price` ran again'), []]);
});

test.each([
  ['directly', { ask: question('pay'), pay: http('${{ nodes.ask.amount }}') }],
  [
    'through other nodes',
    { ask: question('sum'), sum: set('${{ nodes.ask.amount + 1 }}', 'pay'), pay: http('${{ nodes.sum.value }}') },
  ],
  [
    'through a block',
    { ask: each([1], { inner: question() }, { next: 'pay' }), pay: http('${{ nodes.ask[0].amount }}') },
  ],
])('an approval does not serve an action that reads a later answer %s', (_how, nodes) => {
  const run = gated({ ok: approval({ next: 'ask' }), ...nodes });
  run.reply(APPROVE);
  run.reply({ amount: 5 });
  expect(ending(run)).toEqual(['NOT_APPROVED', expect.stringContaining('answered after the approval'), []]);
});

test('an earlier answer, and a later one that only a condition reads, leave the approval good', () => {
  const run = new EngineRun(
    pipeline({
      first: question('ok'),
      ok: approval({ next: 'later' }),
      later: question('pay'),
      pay: http('${{ nodes.first.amount }}', { approved_by: 'ok', skip_if: 'nodes.later.amount == 0' }),
    }),
  );
  for (const values of [{ amount: 5 }, APPROVE, { amount: 6 }]) run.reply(values);
  expect(called(run)).toEqual(['5']);
});

test("an approval may show the gated action's own last result", () => {
  const run = new EngineRun(
    pipeline({
      ok: approval({ show: '${{ nodes.?pay.orValue({}) }}', next: 'pay' }),
      pay: http('pay', { approved_by: 'ok', next: 'ok' }),
    }),
  );
  run.reply(APPROVE);
  run.succeed({});
  run.reply(APPROVE);
  expect(called(run)).toEqual(['pay', 'pay']);
});

test.each([
  [
    "a called pipeline's missing input",
    { ask: { type: 'call', pipeline: 'inner', next: 'pay' }, pay: http('${{ nodes.ask }}') },
  ],
  [
    "an error's message",
    {
      ask: each(
        [1],
        { q: question('no'), no: { type: 'end', error: '${{ nodes.q.amount }}' } },
        { next: { failed: 'pay' } },
      ),
      pay: http('${{ errors.ask.message }}'),
    },
  ],
])('an answer that comes as %s is refused by the compiler, and by the engine', (_how, later) => {
  const files = { 'inner.yaml': pipeline({ a: end('input.amount') }, { input: { amount: 'number' } }) };
  const nodes = { ok: approval({ next: 'ask' }), ...later };
  const written = pipeline({ ...nodes, pay: { ...nodes.pay, approved_by: 'ok' } });
  expect(compile({ ...files, 'p.yaml': written }).diagnostics.map(({ code }) => code)).toEqual(['gate-bypassed']);
  const run = new EngineRun(pipeline(nodes), { files, gates: { pay: 'ok' } });
  run.reply(APPROVE);
  run.reply({ amount: 5 });
  expect(ending(run)).toEqual(['NOT_APPROVED', expect.stringContaining('answered after the approval'), []]);
});
