import { existsSync, mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { BIN, workspace } from '../support/cli.js';
import { ROOT } from '../support/project.js';

const COMMIT = 'git add -A && git -c user.name=t -c user.email=t@example.com -c commit.gpgsign=false commit -qm c';

/** The package is installed at the top, as in an npm workspace, and the project is in `app`. */
function monorepo() {
  const space = workspace({ 'app/package.json': '{}', '.gitignore': 'node_modules\n' });
  mkdirSync(join(space.cwd, 'node_modules/.bin'), { recursive: true });
  symlinkSync(ROOT, join(space.cwd, 'node_modules/holdpoint'));
  symlinkSync(BIN, join(space.cwd, 'node_modules/.bin/holdpoint'));
  return space;
}

test('the files that init writes name schemas that are there', async () => {
  const { sh, read, cwd } = monorepo();
  await sh('cd app && holdpoint init --dir flows/live');
  const named = Object.entries({ holdpoint: 'settings', hello: 'pipeline', 'hello.test': 'test' }).map(
    ([stem, kind]) => {
      const [, path] = /^# yaml-language-server: \$schema=(\S+)\n/.exec(read(`app/flows/live/${stem}.yaml`));
      expect(path).toContain(`/${kind}.schema.json`);
      return join('flows/live', path);
    },
  );
  const schemas = JSON.parse(read('app/.vscode/settings.json'))['yaml.schemas'];
  expect(schemas['../node_modules/holdpoint/schemas/action.schema.json']).toContain('/flows/live/actions/**/*.yaml');
  expect([...named, ...Object.keys(schemas)].filter((path) => !existsSync(join(cwd, 'app', path)))).toEqual([]);
});

test("the workflow's commands pass on the starter, and fail a pull request that weakens its approval", async () => {
  const { sh, read, write, cwd } = monorepo();
  await sh(
    `git init -q && cd app && holdpoint init --dir 'my: flows' && cd .. && ${COMMIT} && ${COMMIT} --allow-empty`,
  );
  const { permissions, jobs } = parse(read('.github/workflows/holdpoint.yml'));
  const { steps, defaults } = jobs.pipelines;
  expect(permissions).toEqual({ contents: 'read' });
  expect(steps.filter(({ run }) => run?.includes('${{'))).toEqual([]);
  // npm may warn of the user's own settings.
  const env = { npm_config_loglevel: 'error', RUNNER_TEMP: cwd, GITHUB_STEP_SUMMARY: join(cwd, 'summary.md') };
  const step = (name) =>
    sh(`cd ${defaults.run['working-directory']} && ${steps.find((each) => each.name === name).run}`, { env });

  const passed = await Promise.all(['Check', 'Test', 'Diff'].map(step));
  expect(passed.map(({ code, stderr }) => [code, stderr])).toEqual(Array(3).fill([0, '']));
  expect(read('junit.xml')).toContain('<testcase');

  const hello = 'app/my: flows/hello.yaml';
  write({ [hello]: 'nodes: { done: { type: end } }' });
  expect((await step('Diff')).code).toBe(1);
  expect(read('summary.md')).toContain('review');
});
