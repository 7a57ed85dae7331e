import { expect, test } from 'vitest';
import { describe, titleOf } from '../../src/runner/change-request/description.ts';

const NOTHING = { body: '', objective: null, plan: null, evidence: [], approvals: [], runUrl: null };
const described = (task) => describe({ ...NOTHING, ...task }, 'run_1', 'f00d');
const shown = (text) => text.replaceAll('\u2060', '|');
const log = { kind: 'log', name: 'log', hash: 'abc', bytes: 12, node: 'test', visit: 2 };
const approval = { node: 'review', by: ['ana'], comment: 'Fine', digest: 'd1' };

test('a description has the body, objective, plan, evidence, approvals and run', () => {
  const task = {
    body: '**Why**\n\nCloses #12',
    objective: 'Add a',
    plan: '1. Write',
    evidence: [log],
    approvals: [approval],
  };
  expect(described({ ...task, runUrl: 'https://holdpoint.example/v1/runs/run_1' }).split('\n\n')).toEqual([
    '**Why**',
    'Closes #12',
    '### Objective',
    '```text\nAdd a\n```',
    '### Plan',
    '```text\n1. Write\n```',
    '### Evidence',
    '- `log` from `test` (visit 2), 12 bytes, SHA-256 `abc`',
    '### Approvals',
    '- `review` by `ana`, digest `d1`: `Fine`',
    '---',
    'Opened by Holdpoint for the run [`run_1`](https://holdpoint.example/v1/runs/run_1), with the tree `f00d`.',
  ]);
});

test.each([
  ['ask @team/all or a@b.example', 'ask @|team/all or a@b.example'],
  ['&#64;ana <img src=x> <!-- 1 < 2', '&|#64;ana <|img src=x> <|!-- 1 < 2'],
  ['![x](https://a.example/x.png)', '!|[x](https://a.example/x.png)'],
  ['a\r/merge\n  /lgtm', 'a\n|/merge\n  |/lgtm'],
  ['this fixes: #3, Closes acme/app#4 and fixes bugs', 'this f|ixes: #3, C|loses acme/app#4 and fixes bugs'],
  ['it resolves issue https://a.example/issues/1', 'it r|esolves issue https://a.example/issues/1'],
])('%j does nothing in a body or a plan', (text, inert) => {
  expect(shown(described({ body: text })).split('\n\n')[0]).toBe(inert);
  expect(shown(described({ plan: text })).split('\n\n')[1]).toBe(`\`\`\`text\n${inert}\n\`\`\``);
});

test('only the body can close an issue, and no text gets out of its place', () => {
  const text = shown(
    described({ body: '~~~~\nopen', plan: '```\nCloses #1', approvals: [{ ...approval, comment: '`\nfix #2' }] }),
  );
  expect(text).toContain('~~~~\nopen\n~~~~\n\n### Plan\n\n````text\n```\nC|loses #1\n````');
  expect(text).toContain('`` `\\nf|ix #2 ``');
});

test("a title is one line that closes no issue and skips no check, within the forges' limit", () => {
  expect(shown(titleOf('Fix #3\r\nfor @ana [skip ci]', ''))).toBe('F|ix #3 for @|ana [|skip ci]');
  expect(titleOf(' \n', 'Changes')).toBe('Changes');
  expect(`Draft: ${titleOf('@a '.repeat(500), '')}`.length).toBeLessThanOrEqual(255);
});

test.each(['`', '@a ', '\u0001x'])("a description full of %j fits GitHub's limit, and keeps its end", (piece) => {
  const long = piece.repeat(70_000);
  const text = described({
    body: long,
    objective: long,
    plan: long,
    evidence: Array(40).fill({ ...log, name: long }),
    approvals: Array(40).fill({ ...approval, comment: long }),
  });
  expect(text.length).toBeLessThanOrEqual(65_536);
  expect(text).toMatch(/earlier, which the run lists.*`f00d`\.$/s);
});
