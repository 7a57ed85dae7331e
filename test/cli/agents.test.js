import { existsSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { inProcessWorkspace } from '../support/cli-in-process.js';
import { EXAMPLES } from '../support/examples.js';

const AGENT = { CLAUDECODE: '1' };
const lastOf = ({ stdout }) => stdout.trimEnd().split('\n').map(JSON.parse).at(-1);

test('an agent that knows only the start command completes new_app, its five fields in one reply', async () => {
  const { paste, dev } = inProcessWorkspace({ 'workflows/new_app.yaml': EXAMPLES['new_app.yaml'] }, AGENT);
  await dev();
  const lines = [];
  for (let command = 'holdpoint run new_app'; command && lines.length < 6; command = lines.at(-1).exampleCommand) {
    const result = await paste(command);
    expect(result).toMatchObject({ code: 0, stderr: '' });
    lines.push(lastOf(result));
  }
  expect(lines).toMatchObject([
    { stage: 'needs_input', node: 'details', missingFields: ['platform', 'name', 'package', 'organization'] },
    { stage: 'needs_input', node: 'channel' },
    { stage: 'complete', result: { package: 'com.example.notes', channel: 'beta' } },
  ]);
  const { events } = lastOf(await paste(lines.at(-1).nextSteps.at(-1))).result;
  const details = events.find(({ type, node }) => type === 'node.finished' && node === 'details');
  expect(Object.keys(details.output)).toHaveLength(5);
});

test.each([
  [{ CODEX_THREAD_ID: 'a' }, true],
  [{ CURSOR_TRACE_ID: 'a', COMPOSER_NO_INTERACTION: '1' }, true],
  [{ CURSOR_TRACE_ID: 'a' }, false],
])('with %j, that the output is NDJSON is %s', async (env, expected) => {
  expect((await inProcessWorkspace().cli(['runs'], { env })).stdout.startsWith('{"stage":"error"')).toBe(expected);
});

test('an example command is safe to paste, whatever is recommended', async () => {
  const values = {
    quotes: `it's "so" \\`,
    ticks: '`touch ticked`',
    dollar: '$(touch expanded) $HOME',
    lines: "one'\ntouch broken\n",
    dash: '--cancel',
    list: ["a'\n$(touch listed)"],
  };
  const { cli, sh, dev, cwd, write } = inProcessWorkspace(
    {
      'workflows/again.yaml': `
        nodes:
          ask:
            type: follow-up
            fields: { quotes: string, ticks: string, dollar: string, lines: string, dash: string, list: array }
            next: [{ when: visits.ask < 2, to: ask }, { to: end }]`,
    },
    AGENT,
  );
  write({ 'values.json': JSON.stringify(values) });
  await dev();
  const { id } = lastOf(await cli(['run', 'again']));
  const again = lastOf(await cli(['reply', id, '--input', 'values.json']));
  expect(again.recommended).toEqual(values);
  expect(lastOf(await sh(again.exampleCommand)).result).toEqual({ ...values, lines: "one' touch broken" });
  expect(['ticked', 'expanded', 'broken', 'listed'].filter((name) => existsSync(join(cwd, name)))).toEqual([]);
});
