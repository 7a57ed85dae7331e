import { createHash } from 'node:crypto';
import { expect, test } from 'vitest';
import { workspace } from '../support/cli.js';
import { inProcessWorkspace } from '../support/cli-in-process.js';

const SETTINGS = 'workflows/holdpoint.yaml';
const hashOf = (token) => `sha256:${createHash('sha256').update(token).digest('hex')}`;

test("a principal's new token is printed alone, and only its hash is added to the file", async () => {
  const settings = (tokens) =>
    `holdpoint: 1\r\n# Who may call\r\nprincipals:\r\n  ana: { kind: human${tokens} } # lead\r\n`;
  const { cli, read } = workspace({ [SETTINGS]: settings('') });
  const { code, stdout, stderr } = await cli(['token', 'ana']);
  expect(code).toBe(0);
  expect(stdout).toMatch(/^hp_[\w-]{43}\n$/);
  expect(stderr).toContain('ana has no roles');
  expect(read(SETTINGS)).toBe(settings(`, tokens: [${hashOf(stdout.trim())}]`));
});

test('a new principal gets its kind and roles', async () => {
  const { json, read } = inProcessWorkspace({ [SETTINGS]: 'roles: { ops: [read] }\n' });
  const { token } = (await json(['token', 'bot', '--kind', 'agent', '--role', 'ops'])).last.result;
  expect(read(SETTINGS)).toContain(
    `principals:\n  bot:\n    kind: agent\n    roles:\n      - ops\n    tokens:\n      - ${hashOf(token)}\n`,
  );
});

test('a runner is not told that it needs a role', async () => {
  const { cli } = inProcessWorkspace({
    [SETTINGS]: 'repositories: { app: { url: ., runners: [builder] } }\nprincipals: { builder: { kind: agent } }\n',
  });
  expect(await cli(['token', 'builder'])).toMatchObject({ code: 0, stderr: expect.not.stringContaining('no roles') });
});

test('an unknown role or a reserved name makes no token', async () => {
  const before = 'holdpoint: 1\nroles: { ops: [read] }\n';
  const { json, read } = inProcessWorkspace({ [SETTINGS]: before });
  const [role, name] = await Promise.all([json(['token', 'ana', '--role', 'opps']), json(['token', 'dev'])]);
  expect(role.last).toMatchObject({ errorCode: 'USAGE', hints: [expect.stringContaining('ops')] });
  expect(name.last.stage).toBe('error');
  expect(read(SETTINGS)).toBe(before);
});
