import { expect, test } from 'vitest';
import { EXAMPLES } from '../support/examples.js';
import { deploy, service } from '../support/worker.js';

test('new_app.yaml runs as written, and each answer carries the next question', async () => {
  const worker = await deploy(EXAMPLES);
  const details = { platform: 'ios', name: 'Notes', package: 'com.example.notes', organization: 'Example' };
  const steps = [
    ['helpdesk', { ...details, package: 'com.apple.notes' }],
    ['helpdesk', details],
    ['helpdesk', { choice: 'store' }],
    ['ana', { choice: 'revise', comment: 'Call it Jot.' }],
    ['helpdesk', { ...details, name: 'Jot' }],
    ['helpdesk', { choice: 'store' }],
    ['ana', { choice: 'approve' }],
  ];
  let run = (await worker.as('helpdesk').start('new_app')).body;
  const asked = [];
  for (const [name, values] of steps) {
    asked.push(run.requests[0].feedback ?? run.requests[0].message);
    run = (await worker.as(name).reply(run, values)).body;
  }
  expect(asked).toEqual([
    'Tell me about the app.',
    'Use a package name under your own domain.',
    'Who gets Notes first?',
    'Publish Notes to the store?',
    'Call it Jot.',
    'Who gets Jot first?',
    'Publish Jot to the store?',
  ]);
  expect(run).toMatchObject({ status: 'completed', output: { package: 'com.example.notes', channel: 'store' } });
});

test('refund.yaml runs as written, against a shop that fails once', async () => {
  const shop = await service(({ method, headers }, calls) => {
    if (headers.authorization !== 'Bearer shop-token') return { status: 401 };
    if (method === 'GET') return { body: { total: 400, customer: 'Example Ltd' } };
    return calls.filter((call) => call.method === 'POST').length === 2
      ? { status: 503 }
      : { body: { refund_id: 'R-1' } };
  });
  const worker = await deploy(EXAMPLES, { env: { HOLDPOINT_VAR_SHOP_URL: shop.url, SHOP_TOKEN: 'shop-token' } });
  const refund = async (amount) => (await worker.as('helpdesk').start('refund', { order_id: 'A-1', amount })).body;
  expect((await refund(20)).output).toEqual({ refund_id: 'R-1', approved_by: [] });
  expect((await refund(500)).error.message).toBe('The order came to only 400.');

  const large = await refund(250);
  expect(large.requests[0]).toMatchObject({
    message: 'Refund 250 to Example Ltd?',
    show: { amount: 250 },
    quorum: 2,
    canReply: false,
  });
  expect((await worker.as('ana').reply(large, { choice: 'approve' })).body.status).toBe('needs_input');
  expect((await worker.as('ben').reply(large, { choice: 'approve' })).body.output).toEqual({
    refund_id: 'R-1',
    approved_by: ['ana', 'ben'],
  });
  const [failed, retried] = shop.calls.slice(-2);
  expect([retried.text, retried.headers['idempotency-key']]).toEqual([
    '{"order":"A-1","amount":250}',
    failed.headers['idempotency-key'],
  ]);
});
