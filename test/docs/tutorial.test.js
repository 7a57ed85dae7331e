import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { apiAt, eventually } from '../support/http.js';
import { fences } from './pages.js';
import { reader } from './transcript.js';

test("the tutorial's files and commands, in order, complete two runs, one of them across a kill", async () => {
  const space = workspace();
  let path;
  let server;
  const follow = {
    console: reader(space.cwd),
    yaml(text) {
      path = /^# (\S+)\n/.exec(text)[1];
      space.write({ [path]: text });
    },
    diff(text) {
      const [before, after] = text.split('\n').map((line) => line.slice(1));
      space.write({ [path]: space.read(path).replace(before, () => after) });
    },
    async sh(text) {
      // Installing needs the registry, and is left to `npm run check:package`.
      if (text.startsWith('npm init')) return;
      expect(text).toBe('npx holdpoint dev\n');
      server?.child.kill('SIGKILL');
      await eventually(() => space.processes().length === 0);
      server = await space.server(['dev']);
    },
  };
  for (const { language, text } of fences('docs/tutorial.md')) await follow[language](text);

  const { runs } = (await apiAt(server.url).get('/v1/runs')).body;
  expect(runs).toMatchObject(Array(2).fill({ status: 'completed', output: { approved_by: ['ana'] } }));
});
