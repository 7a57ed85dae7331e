import { expect, test } from 'vitest';
import { annotations } from '../../src/cli/output/annotations.ts';
import { DIAGNOSTIC_CODES } from '../../src/compiler/diagnostic.ts';
import { workspace } from '../support/cli.js';
import { inProcessWorkspace } from '../support/cli-in-process.js';

const MAYBE = `nodes:
  size: { type: decision, prompt: Big?, choices: { big: { next: review }, small: { next: done } } }
  review: { type: approval, next: done }
  done: { type: end, output: "\${{ nodes.review.by }}" }
`;
const WARNED = 'nodes:\n  a: { type: approval, next: { timeout: end } }\n';
const DIAGNOSTIC = { code: 'unknown-key', severity: 'error', line: 2, column: 3, length: 4, hint: 'h', source: 's' };

test('annotations count from the top of the repository, and errors fail the check', async () => {
  const { sh } = workspace({ '.git/HEAD': '', 'app/workflows/a.yaml': MAYBE, 'app/workflows/b.yaml': WARNED });
  const { code, stdout } = await sh('cd app && holdpoint check --format github');
  expect(code).toBe(1);
  expect(stdout.trimEnd().split('\n')).toEqual([
    expect.stringMatching(
      /^::error file=app\/workflows\/a\.yaml,line=5,endLine=5,col=35,endColumn=47,title=maybe-not-run::.*%0A {2}hint: /,
    ),
    expect.stringMatching(/^::warning file=app\/workflows\/b\.yaml,line=3,/),
  ]);
});

test("a file's name or text cannot end an annotation or start another", () => {
  const text = annotations([{ ...DIAGNOSTIC, file: '/r/a,b::c%.yaml', message: '5%0A\r\n::error::x\r\x1b' }], '/r');
  expect(text).toMatch(/^::error file=a%2Cb%3A%3Ac%25\.yaml,line=2,[^\n\r]*\] 5%250A%0A::error::x%0A[^\n\r]*\n$/);
});

test('SARIF is all of standard output, also under an agent, and a path is a code flow through its nodes', async () => {
  const { cli } = workspace({ 'workflows/a b/a.yaml': MAYBE }, { CLAUDECODE: '1' });
  const { code, stdout, stderr } = await cli(['check', '--format', 'sarif']);
  expect([code, stderr]).toEqual([1, expect.stringContaining('error[maybe-not-run]')]);
  const [{ tool, results }] = JSON.parse(stdout).runs;
  const [{ ruleIndex, level, locations, codeFlows }] = results;
  expect([tool.driver.rules[ruleIndex].id, level]).toEqual(['maybe-not-run', 'error']);
  expect(locations[0].physicalLocation).toEqual({
    artifactLocation: { uri: 'workflows/a%20b/a.yaml' },
    region: { startLine: 5, startColumn: 35, endLine: 5, endColumn: 47 },
  });
  const steps = codeFlows[0].threadFlows[0].locations.map(({ location }) => location);
  expect(steps.map(({ message, physicalLocation }) => [message.text, physicalLocation.region.startLine])).toEqual([
    ['size (small)', 3],
    ['done', 5],
  ]);
});

test('warnings alone pass, a folder with no pipelines gives no log, and --json beside --format is refused', async () => {
  const { cli, json } = inProcessWorkspace({ 'workflows/b.yaml': WARNED, 'empty/notes.txt': '' });
  const [warned, empty, both] = await Promise.all([
    cli(['check', '--format=sarif']),
    cli(['check', '--format=sarif', '--dir', 'empty']),
    json(['check', '--format=sarif']),
  ]);
  expect([warned.code, JSON.parse(warned.stdout).runs[0].results[0].level]).toEqual([0, 'warning']);
  expect([empty.code, empty.stdout]).toEqual([1, '']);
  expect([both.code, both.last.errorCode]).toEqual([2, 'USAGE']);
});

test("every code has a rule within GitHub's limits, and a message holds no link", async () => {
  const { cli } = inProcessWorkspace({ 'workflows/a.yaml': 'nodes: { a: { type: end, "[a](b) {0}": 1 } }' });
  const [{ tool, results }] = JSON.parse((await cli(['check', '--format=sarif'])).stdout).runs;
  expect(results[0].message.text).toContain('`\\[a\\](b) {{0}}` is not a key');
  expect(tool.driver.rules.map(({ id }) => id)).toEqual(DIAGNOSTIC_CODES);
  for (const { shortDescription, fullDescription } of tool.driver.rules) {
    expect(shortDescription.text).toMatch(/^[A-Z`].{15,200}\.$/);
    expect(fullDescription.text.length).toBeLessThanOrEqual(1024);
  }
});
