import { expect, test } from 'vitest';
import { LIMITS } from '../../src/format/limits.ts';
import { checkDraft } from '../../src/planning/draft.ts';
import { http, pipeline } from '../support/nodes.js';
import { projectOf } from '../support/project.js';

const SET = { type: 'action', uses: 'set' };
const NIGHTLY = { triggers: { t: { type: 'cron', schedule: '0 0 * * *' } } };
const COMPLETES = { expect: { status: 'completed' } };
const file = (keys) => JSON.stringify({ holdpoint: 1, ...keys });
const times = (count, each) => Object.fromEntries(Array.from({ length: count }, (_, at) => [`c${at}`, each]));

function check({ name = 'p', top, nodes = { a: SET }, cases = { works: COMPLETES }, tail = '', files = {} }) {
  return checkDraft(projectOf(files), { name, pipeline: file({ nodes, ...top }) + tail, tests: file({ cases }) });
}

test('a sound draft passes, in place of the file of its name', () => {
  expect(check({ files: { 'p.yaml': pipeline({ a: http('a') }) } })).toMatchObject({ passed: true, problems: [] });
});

test('a webhook that is off may name a secret that the settings do not list yet', () => {
  const top = { 'x-triggers': { t: { type: 'webhook', verify: 'github', secret: 'HOOK_SECRET' } } };
  expect(check({ top })).toMatchObject({ problems: [], hasTriggers: true });
});

test.each([
  [
    'leaves its tests to another pipeline',
    { top: { name: 'q' }, nodes: { a: http('a') }, files: { 'team/p.yaml': pipeline({ a: SET }) } },
    '`name` must be p',
  ],
  ['would replace the settings', { name: 'holdpoint' }, 'holds the settings'],
  ['has a live trigger', { top: NIGHTLY }, 'x-triggers'],
  [
    "another pipeline's trigger would start",
    { files: { 'p.yaml': pipeline({ a: SET }), 'q.yaml': pipeline({ a: { type: 'call', pipeline: 'p' } }, NIGHTLY) } },
    'The triggers of q',
  ],
  [
    'has a trigger that could not be turned on',
    { top: { 'x-triggers': { t: { type: 'cron', schedule: '0 0 31 2 *' } } } },
    'never',
  ],
  ['hides text from its reader', { tail: '\n# \x1b[2J' }, 'p.yaml:2 has the control character U+001B'],
  ['reorders text for its reader', { tail: ' # \u202e' }, 'U+202E'],
  ['is too long', { tail: `\n#${'x'.repeat(LIMITS.draftChars)}` }, `limit of ${LIMITS.draftChars}`],
  [
    'no case runs to its end',
    { top: { input: { n: 'number' } }, cases: { c: { input: { n: 'x' }, expect: { refused: 'INVALID_INPUT' } } } },
    '`status: completed`',
  ],
])('a draft does not pass if it %s', (_what, draft, problem) => {
  expect(check(draft)).toMatchObject({ passed: false, problems: [expect.stringContaining(problem)] });
});

const loop = (visits) => ({ a: { ...SET, max_visits: visits, next: { done: 'a', exhausted: 'end' } } });

test.each([
  ['runs', { nodes: loop(90_000), cases: times(5, COMPLETES) }],
  ['expectations', { nodes: loop(5_000), cases: { c: { steps: Array(1_000).fill(COMPLETES), ...COMPLETES } } }],
  [
    'refused starts',
    {
      top: { input: { n: 'number' } },
      cases: {
        ...times(50, { input: { n: 'x' }, expect: { refused: 'INVALID_INPUT' } }),
        ok: { input: { n: 1 }, ...COMPLETES },
      },
    },
  ],
])("a draft's tests stop at a limit of work, spent on %s", (_what, draft) => {
  expect(check(draft).problems).toEqual([expect.stringContaining("a draft's work")]);
});
