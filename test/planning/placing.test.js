import { existsSync, readdirSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { inProcessWorkspace } from '../support/cli-in-process.js';
import { mockProvider, PROVIDER_KEY } from '../support/providers.js';
import { service } from '../support/worker.js';
import { ANALYSIS, draftOf, PIPELINE, settingsFor } from './drafts.js';

async function planning(script, shop, files) {
  const model = await mockProvider('anthropic', script);
  onTestFinished(model.close);
  const env = { MODEL_KEY: PROVIDER_KEY, SHOP_TOKEN: 'shop-token-value' };
  return { ...inProcessWorkspace({ 'workflows/holdpoint.yaml': settingsFor(model, shop), ...files }, env), model };
}

test('a draft that goes elsewhere neither breaks the project nor runs the older pipeline of its name', async () => {
  const shop = await service(() => ({ body: {} }));
  const typo = draftOf({ pipeline: PIPELINE.replace('next: review', 'next: reveiw') });
  const space = await planning([{ text: ANALYSIS }, typo, draftOf()], shop, { 'workflows/refunds.yaml': PIPELINE });
  await space.dev();

  const { last: onFile } = await space.json(['plan', 'refund orders', '--output', 'workflows/refunds.yaml/new']);
  expect([onFile.errorCode, space.model.requests]).toEqual(['FILE_ERROR', []]);

  const clash = await space.cli([
    'plan',
    'refund orders',
    'amount=5',
    '--execute',
    '--confirm',
    '--output',
    'workflows/new',
  ]);
  expect(clash.stdout).toMatch(/check: 1 problem: .*unknown-target[\s\S]*check: passed/);
  expect(clash.stdout).not.toMatch(/model: |transcript/);
  expect(clash.stderr).toMatch(/PLAN_EXISTS[\s\S]*duplicate-name/);
  expect(readdirSync(join(space.cwd, 'workflows')).sort()).toEqual(['holdpoint.yaml', 'refunds.yaml']);

  const moved = await space.cli(['plan', '--resume', clash.stderr.match(/run_\w+/)[0], '--output', 'drafts']);
  expect([moved.code, shop.calls, space.read('drafts/refunds.yaml')]).toEqual([0, [], PIPELINE]);
  expect(moved.stderr).toContain('refunds was not run');
  expect(moved.stdout).toContain('move its files into workflows');
  expect(moved.stdout).not.toContain('--execute');
});

test('a reply from another folder writes where the draft was to go, and the hint to confirm keeps the inputs', async () => {
  const ask = { toolCalls: [{ name: 'ask_user', input: { question: 'Which shop?' } }] };
  const space = await planning([ask, { text: ANALYSIS }, draftOf()], undefined, {
    'wish.txt': 'refund orders',
    'other/answer.json': '{"answer": "Ours"}',
  });
  const { last } = await space.json(['plan', '--input', 'wish.txt', 'amount=5', '--execute', '--skip-existing']);
  const { stderr } = await space.sh(
    `cd other && holdpoint reply ${last.id} --input answer.json --dir ../workflows --state ../.holdpoint`,
  );
  expect(stderr).toContain('plan --execute refunds amount=5 --skip-existing --confirm');
  expect([space.read('workflows/refunds.yaml'), existsSync(join(space.cwd, 'other/workflows'))]).toEqual([
    PIPELINE,
    false,
  ]);
});

test('a draft replaces its file in a subfolder, and a caller needs the confirmation, which shows the real host', async () => {
  const outer = 'holdpoint: 1\nnodes: { inner: { type: call, pipeline: refunds, with: { amount: 5 } } }\n';
  const files = { 'workflows/sub/refunds.yaml': PIPELINE, 'workflows/outer.yaml': outer };
  const space = await planning([{ text: ANALYSIS }, draftOf()], undefined, {
    ...files,
    '.dev.vars': 'HOLDPOINT_VAR_SHOP=https://elsewhere.example\n',
  });
  expect((await space.cli(['plan', 'refund orders', '--output', 'workflows/sub', '--force'])).code).toBe(0);
  const { stdout, stderr } = await space.cli(['run', 'outer']);
  expect(stdout).toMatch(/A model drafted refunds[\s\S]*elsewhere\.example/);
  expect(stderr).toContain('NOT_CONFIRMED');
});
