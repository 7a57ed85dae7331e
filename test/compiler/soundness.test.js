import fc from 'fast-check';
import { expect, test } from 'vitest';
import { EngineRun, SETTINGS } from '../support/engine.js';
import { pipeline } from '../support/nodes.js';
import { compile } from '../support/project.js';

/** Up to five nodes, with forward and backward edges, reads with and without guards, and gates. */
function randomNodes(pick) {
  const ids = ['a', 'b', 'c', 'd', 'e'].slice(0, pick([3, 4, 5]));
  const types = Object.fromEntries(ids.map((id) => [id, pick(['action', 'action', 'approval', 'follow-up'])]));
  const read = (before) => {
    const [id, other] = [pick(before), pick(before)];
    return pick([
      `nodes.${id}`,
      `nodes.?${id}`,
      `has(nodes.${other}) ? nodes.${id} : 0`,
      `visits.${id} > 0 ? nodes.${id} : 0`,
    ]);
  };
  const nodeAt = (id, index) => {
    const [before, onward] = [ids.slice(0, index), ids[index + 1] ?? 'end'];
    const anywhere = () => pick([...ids, onward, onward, 'end', 'end']);
    const common = { type: types[id], max_visits: 2 };
    const routes = (good, ...others) => ({
      [good]: onward,
      ...Object.fromEntries(others.filter(() => pick([true, false])).map((outcome) => [outcome, anywhere()])),
    });
    if (types[id] === 'approval') return { ...common, timeout: '1h', next: routes('approved', 'rejected', 'timeout') };
    if (types[id] === 'follow-up') {
      return { ...common, fields: { n: 'number' }, timeout: '1h', next: routes('answered', 'timeout') };
    }
    return {
      ...common,
      uses: 'http',
      with: { url: 'https://shop.example/', method: 'POST', body: { read: index > 0 ? `\${{ ${read(before)} }}` : 0 } },
      skip_if: pick([undefined, `visits.${pick(ids)} > 1`]),
      approved_by: pick([undefined, ...before.filter((each) => types[each] === 'approval')]),
      next: routes('done', 'failed'),
    };
  };
  return Object.fromEntries(ids.map((id, index) => [id, nodeAt(id, index)]));
}

function failuresOf(text, pick) {
  const run = new EngineRun(text);
  while (run.flying.size > 0 || run.request) {
    if (run.flying.size > 0) pick([() => run.succeed({}), () => run.failWith(400)])();
    else if (pick([true, false, false])) run.advance(3_600_000);
    else run.reply(run.request.inputType === 'approval' ? { choice: pick(['approve', 'reject']) } : { n: 1 });
  }
  return run.journal.flatMap(({ error }) => error?.code ?? []);
}

test('no run of a graph that compiles reads a missing value, or reaches a gated action unapproved', () => {
  const verdicts = new Set();
  const property = fc.property(fc.gen(), (generate) => {
    const pick = (choices) => choices[generate(fc.nat, choices.length - 1)];
    const text = pipeline(randomNodes(pick));
    const { project, diagnostics } = compile({ 'holdpoint.yaml': SETTINGS, 'subject.yaml': text });
    for (const { code } of diagnostics) verdicts.add(code);
    if (project === undefined) return;
    verdicts.add(text.includes('approved_by') ? 'accepted with a gate' : 'accepted');
    const failures = [1, 2, 3, 4].flatMap(() => failuresOf(text, pick));
    expect(
      failures.filter((code) => code === 'EXPRESSION_ERROR' || code === 'NOT_APPROVED'),
      text,
    ).toEqual([]);
  });
  fc.assert(property, { seed: 1, numRuns: 300, unbiased: true });
  expect([...verdicts]).toEqual(expect.arrayContaining(['accepted with a gate', 'maybe-not-run', 'gate-bypassed']));
});
