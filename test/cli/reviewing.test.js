import { symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { BEHAVIOUR, GOVERNANCE } from '../../src/compiler/changes/change.ts';
import { blocks, firstColumn } from '../docs/pages.js';
import { workspace } from '../support/cli.js';
import { inProcessWorkspace } from '../support/cli-in-process.js';

const PAGE = 'docs/reviewing.md';
const [PIPELINE] = blocks(PAGE, 'yaml');
const COMMIT = 'git add -A && git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm x';

async function repository(files) {
  const space = inProcessWorkspace(files);
  expect((await space.sh(`git init -q -b main && ${COMMIT}`)).code).toBe(0);
  return space;
}

test('the page lists every code of a change', () => {
  expect(firstColumn(PAGE, 'Codes')).toEqual(['code', ...Object.keys({ ...GOVERNANCE, ...BEHAVIOUR })]);
});

test("the page's examples print what it shows, and leave the repository as it was", async () => {
  const space = await repository({ 'workflows/payout.yaml': PIPELINE });
  const [drawing, diffing] = blocks(PAGE, 'sh');
  expect((await space.sh(drawing)).stdout).toBe(blocks(PAGE, 'mermaid')[0]);
  expect(space.read('payout.svg')).toMatch(/^<svg .*<\/svg>\n$/s);

  const edits = blocks(PAGE, 'diff')[0].matchAll(/^-(.*)\n\+(.*)$/gm);
  const edited = [...edits].reduce((text, [, before, after]) => text.replace(before, after), PIPELINE);
  space.write({ 'workflows/payout.yaml': edited });
  const { code, stdout, stderr } = await space.sh(diffing);
  expect([code, stdout]).toEqual([1, blocks(PAGE, 'markdown')[0]]);
  expect(stderr).toContain('error[CHANGES_FOUND]');
  expect((await space.sh('git status --short; ls "$TMPDIR"')).stdout).toBe(
    ' M workflows/payout.yaml\n?? payout.svg\nbin\nproject\n',
  );
});

test('a folder that was absent is all new, and one that did not compile is not passed', async () => {
  const space = await repository({ 'README.md': 'x' });
  space.write({ 'workflows/payout.yaml': 'nodes: { a: { type: wait, for: 1s, next: nowhere } }' });
  await space.sh(COMMIT);
  space.write({ 'workflows/payout.yaml': PIPELINE });
  const [absent, broken, unknown, misnamed] = await Promise.all([
    space.json(['diff', 'HEAD~']),
    space.json(['diff', 'HEAD', '--fail-on', 'governance']),
    space.json(['diff', 'nothing']),
    space.json(['graph', 'payuot']),
  ]);
  expect([absent.code, absent.last.result.base]).toEqual([0, 'absent']);
  expect(absent.last.result.changes.map(({ code }) => code)).toEqual(['new-host', 'added']);
  expect([broken.code, broken.last.errorCode, broken.last.result.base]).toEqual([1, 'CHANGES_FOUND', 'broken']);
  expect(broken.last.result.changes).toEqual([
    { code: 'not-compared', governance: true, after: expect.stringMatching(/^payout.yaml:2 unknown-target/) },
  ]);
  expect(unknown.last.errorCode).toBe('UNKNOWN_REF');
  expect(misnamed.last).toMatchObject({ errorCode: 'PIPELINE_NOT_FOUND', hints: ['Did you mean `payout`?'] });
});

test('own actions are compared, through links and imports that leave a project in a subfolder', async () => {
  const code = (keys) => `
    import { defineAction } from 'holdpoint';
    import { URL } from '../../../lib/url.ts';
    export default defineAction({ ${keys} run: () => fetch(URL) });`;
  const space = workspace({
    'lib/url.ts': 'export const URL = "https://a.example/x";',
    'lib/use.yaml': `
      nodes:
        a: { type: action, uses: code, next: b }
        b: { type: action, uses: bound, with: { to: "https://b.example" } }`,
    'app/flows é/holdpoint.yaml': 'secrets: [KEY]',
    'app/flows é/actions/code.ts': code(''),
    'app/flows é/actions/bound.yaml': 'uses: http\nwith: { url: "${{ input.to }}/x" }',
    'app/flows é/actions/risky.yaml': 'needs_approval: true\nuses: set',
  });
  symlinkSync('../../lib/use.yaml', join(space.cwd, 'app/flows é/use.yaml'));
  await space.sh(`git init -q && ${COMMIT}`);
  const changes = async () => (await space.json(['diff', 'HEAD', '--dir', 'app/flows é'])).last.result.changes;

  space.write({ 'lib/url.ts': "// Why.\nexport const URL: string =\n  'https://a.example/x'\n" });
  expect(await changes()).toEqual([]);

  space.write({
    'lib/url.ts': 'export const URL = "https://c.example/x";',
    'lib/use.yaml': space.read('lib/use.yaml').replace('b.example', 'd.example'),
    'app/flows é/actions/code.ts': code("secrets: ['KEY'], permissions: ['run_code'],"),
    'app/flows é/actions/risky.yaml': 'uses: set',
  });
  expect((await changes()).filter(({ governance }) => governance)).toMatchObject([
    { code: 'approval-bypassed', action: 'risky', key: 'needs_approval' },
    { code: 'new-host', node: 'a', after: 'https://c.example' },
    { code: 'new-host', node: 'b', after: 'https://d.example' },
    { code: 'new-secret', node: 'a', after: 'KEY to code' },
    { code: 'new-permission', node: 'a', after: 'run_code' },
    { code: 'code-changed', action: 'code' },
  ]);
});
