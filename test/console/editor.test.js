import { expect, test } from 'vitest';
import { expectSound, inBrowser, MARKUP, openConsole } from '../support/browser.js';
import { workspace } from '../support/cli.js';

const FILE = 'workflows/refund.yaml';
const REFUND = `\uFEFF# Refunds. Finance owns this file.
holdpoint: 1
x-patient: &patient { timeout: 2d }
input:
  amount: number   # in euros

nodes:
  # Small ones go straight through.
  size:
    type: decision
    choices:
      small: { when: input.amount < 100, next: pay }
      ${MARKUP}: { next: review }

  review:
    <<: *patient
    type: approval
    prompt: 'Refund this?'  # keep it short
    approvers: [finance]
    next: pay

  pay:
    type: action
    uses: set
    with: { paid: "\${{ input.amount }}" }
`.replaceAll('\n', '\r\n');

const SETTINGS = 'holdpoint: 1\nroles: { finance: [read, approve], legal: [read, approve] }\n';
const replaced = (text, ...pairs) =>
  pairs.reduce((all, [old, now]) => all.replace(old, now.replaceAll('\n', '\r\n')), text);

inBrowser('the editor', () => {
  test('under dev, it saves a minimal diff, refuses a broken draft, and overwrites nothing', async () => {
    const space = workspace({ 'workflows/holdpoint.yaml': SETTINGS, [FILE]: REFUND });
    const dev = await space.server(['dev']);
    const page = await openConsole(dev.url, { at: 'catalog?file=refund.yaml' });
    const node = (name) => page.locator(`[data-node="${name}"]`);
    const button = (name) => page.getByRole('button', { name, exact: true });
    const field = (name) => page.getByLabel(name, { exact: true });
    const status = (text) => page.getByRole('status').getByText(text).waitFor();
    const save = async () => {
      await page.keyboard.press('Control+s');
      await status('· Saved');
    };
    await page.getByRole('link', { name: 'Edit' }).click();
    await status('Compiles · Saved');

    // A field that is emptied on the way keeps its place, its quotes and its comment.
    await node('review').click();
    await field('Prompt').fill('');
    await field('Prompt').fill(MARKUP);
    await field('Approvers').fill('finance\nlegal');
    await field('Id').fill('sign_off');
    await page.keyboard.press('Enter');
    await node('sign_off').waitFor();
    await expectSound(page);

    await node('pay').focus();
    await page.keyboard.press('n');
    await page.getByRole('button', { name: /^wait/ }).press('Enter');
    await field('For').fill('2h');
    await button('pause, waits 2h').waitFor();
    await node('sign_off').hover();
    await page.mouse.down();
    const { x, y, width, height } = await node('pause').boundingBox();
    await page.mouse.move(x + width / 2, y + height / 2, { steps: 3 });
    await page.mouse.up();
    await field('On').selectOption('timeout');
    await page.getByRole('dialog').getByRole('button', { name: 'Connect' }).click();
    await save();
    const edited = replaced(
      REFUND,
      ['next: review', 'next: sign_off'],
      ['  review:', '  sign_off:'],
      ['Refund this?', MARKUP],
      ['[finance]', '[finance, legal]'],
      ['    next: pay', '    next:\n      approved: pay\n      timeout: pause'],
      [/$/, '    next: pause\n\n  pause:\n    type: wait\n    for: 2h\n'],
    );
    expect(space.read(FILE)).toBe(edited);

    // The graph goes on showing a draft that does not compile.
    await node('size').click();
    await button('Add a condition to small').click();
    await field('Condition 1 of small').fill('input.amont > 1');
    await page.locator('[data-node="size"][data-state="error"]').waitFor();
    await page.keyboard.press('Control+s');
    await page.getByRole('alert').getByText('Nothing was saved').waitFor();
    expect(space.read(FILE)).toBe(edited);
    await expectSound(page);
    await button('Undo').click();
    await button('Undo').click();
    await status('Compiles · Saved');
    await node('pause').press('Delete');
    await page.getByText('missing', { exact: true }).waitFor();
    // As with Caps Lock.
    await page.keyboard.press('Control+Z');
    await node('pause').waitFor();

    await button('YAML').click();
    await field('YAML').fill((await field('YAML').inputValue()).replace('for: 2h', 'for: 3h'));
    page.removeAllListeners('dialog');
    const asked = page.waitForEvent('dialog').then((dialog) => dialog.dismiss());
    await page.getByRole('link', { name: 'Runs', exact: true }).click();
    await asked;
    await page.waitForURL(/catalog\/edit/);

    const theirs = edited.replace('Finance owns', `${MARKUP} owns`);
    space.write({ [FILE]: theirs });
    await button('Save').click();
    await page.getByText('The file has changed meanwhile').waitFor();
    expect(space.read(FILE)).toBe(theirs);
    await expectSound(page);
    await button('Combine both').click();
    await save();
    expect(space.read(FILE)).toBe(theirs.replace('for: 2h', 'for: 3h'));

    await page.goto(`${dev.url}/#/catalog/edit`);
    await field('Name').fill('intake');
    await page.keyboard.press('Enter');
    await node('ask').click();
    await field('Type of answer').selectOption('integer');
    await button('Add node').click();
    await page.getByRole('button', { name: /^parallel/ }).click();
    await node('together/second/step_2').waitFor();
    await node('ask').press('l');
    await field('On').selectOption('cancelled');
    await page.getByRole('dialog').getByRole('button', { name: 'Connect' }).press('Enter');
    await save();
    const served = () => fetch(`${dev.url}/v1/pipelines/intake`).then((response) => response.json());
    await expect.poll(served, { timeout: 30_000 }).toMatchObject({
      nodes: {
        ask: { fields: [{ schema: { type: 'integer' } }], next: { cancelled: [{ to: 'together' }] } },
        together: { type: 'parallel' },
      },
    });
  });
});
