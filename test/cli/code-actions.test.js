import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';

const PIPELINE = { 'workflows/job.yaml': 'nodes: { one: { type: action, uses: set, with: {} } }' };

test('what an action logs as it loads stays out of the NDJSON', async () => {
  const { json } = workspace({
    ...PIPELINE,
    'workflows/actions/loud.ts': "console.log('loading'); export default { run() {} };",
  });
  const { stdout, stderr, last } = await json(['check']);
  expect(last.stage).toBe('complete');
  expect(stdout).not.toContain('loading');
  expect(stderr).toContain('loading');
});

test('an action that does not bundle gets a hint for its own mistake', async () => {
  const { json } = workspace({
    ...PIPELINE,
    'workflows/actions/await.ts': 'await 1; export default { run() {} };',
    'workflows/actions/node.ts': "import 'node:fs';",
    'workflows/actions/package.ts': "import 'not-installed';",
    'workflows/actions/path.ts': "import './gone';",
    'workflows/actions/syntax.ts': 'export default 1 +;',
  });
  const { lines } = await json(['check']);
  const hintFor = (name) => lines.find(({ file }) => file?.endsWith(`${name}.ts`)).hint;
  expect(hintFor('await')).toContain('inside `run`');
  expect(hintFor('node')).toContain('no module of Node');
  expect(hintFor('package')).toContain('install the package');
  expect(hintFor('path')).toContain('check the path');
  expect(hintFor('syntax')).toContain('mend the TypeScript');
});
