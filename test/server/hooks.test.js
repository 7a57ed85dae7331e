import { sign } from '@octokit/webhooks-methods';
import { Webhook } from 'standardwebhooks';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { EXAMPLES } from '../support/examples.js';
import { eventually, outsideService } from '../support/http.js';
import { deploy } from '../support/worker.js';

const GITHUB_SECRET = "It's a secret to everybody";
const STANDARD_SECRET = `whsec_${Buffer.from('a standard webhooks secret').toString('base64')}`;
const MIB = 1024 * 1024;
let [worker, outside] = [];

beforeAll(async () => {
  outside = await outsideService();
  const files = {
    ...EXAMPLES,
    'holdpoint.yaml': EXAMPLES['holdpoint.yaml'].replace('SHOP_TOKEN,', 'SHOP_TOKEN, STANDARD,'),
    'relay.yaml': `
      triggers:
        signed: { type: webhook, verify: standard, secret: STANDARD }
        unset: { type: webhook, verify: github, secret: SHOP_TOKEN }
        bearer: { type: webhook, verify: token, input: { id: "\${{ [event.query.q, event.headers.filter(h, h == 'authorization' || h == 'x-seen')] }}" } }
      input: { id: {} }
      nodes: { send: { type: action, uses: http, with: { url: "${outside.url}/\${{ input.id }}", body: "\${{ input }}" } } }
    `,
  };
  worker = await deploy(files, {
    partitions: 4,
    keep: true,
    env: { GITHUB_WEBHOOK_SECRET: GITHUB_SECRET, STANDARD: STANDARD_SECRET },
  });
});
afterAll(() => Promise.all([worker.close(), outside.close()]));

const issue = (title, rest = {}) => JSON.stringify({ action: 'opened', issue: { title, number: 7 }, ...rest });

async function github(
  body,
  {
    id = crypto.randomUUID(),
    event = 'issues',
    secret = GITHUB_SECRET,
    type = 'application/json',
    path = 'triage/opened',
  } = {},
) {
  return worker.as().post(`/hooks/${path}`, body, {
    'content-type': type,
    'x-github-event': event,
    'x-github-delivery': id,
    'x-hub-signature-256': await sign(secret, body),
  });
}

function standard(body, { id = crypto.randomUUID(), at = new Date(), sent = body } = {}) {
  const signature = `v1,c29tZXRoaW5nIGVsc2U= ${new Webhook(STANDARD_SECRET).sign(id, at, body)}`;
  return worker.as().post('/hooks/relay/signed', sent, {
    'webhook-id': id,
    'webhook-timestamp': String(Math.floor(at / 1000)),
    'webhook-signature': signature,
  });
}

test('triage.yaml runs as written: a signed issue asks a maintainer, and an outage asks nobody', async () => {
  const { status, body } = await github(issue('Café is slow'));
  expect([status, body.status]).toEqual([200, 'started']);
  const run = await worker.api.run({ id: body.runId });
  expect(run).toMatchObject({
    startedBy: 'trigger:opened',
    input: { title: 'Café is slow', number: 7 },
    requests: [{ message: 'How urgent is #7, Café is slow?' }],
  });
  expect((await worker.as('ana').reply(run, { choice: 'later' })).status).toBe(403);
  expect((await worker.as('ben').reply(run, { choice: 'later' })).body.output).toEqual({ choice: 'later', by: 'ben' });
  expect((await worker.api.run({ id: (await github(issue('OUTAGE!'))).body.runId })).output).toEqual({
    choice: 'now',
    by: null,
  });
});

test('T7: one delivery, sent twice at once and again after a restart, is one run', async () => {
  const send = async () => (await github(issue('Twice'), { id: 'delivery-1' })).body;
  const answers = await Promise.all([send(), send()]);
  await worker.redeploy();
  answers.push(await send());
  expect(answers.map(({ status }) => status).sort()).toEqual(['duplicate', 'duplicate', 'started']);
  expect(new Set(answers.map(({ runId }) => runId)).size).toBe(1);
});

test('a ping and an event that `when` turns down are ignored; a form is read as GitHub sends it', async () => {
  for (const answer of [
    await github('{"zen":"x"}', { event: 'ping' }),
    await github(issue('x', { action: 'closed' })),
  ]) {
    expect(answer).toMatchObject({ status: 200, body: { status: 'ignored', runId: null } });
  }
  const form = await github(`payload=${encodeURIComponent(issue('a & b'))}`, {
    type: 'application/x-www-form-urlencoded',
  });
  expect((await worker.api.run({ id: form.body.runId })).input.title).toBe('a & b');
});

test('a delivery that is unsigned, wrongly signed, changed or stale starts nothing', async () => {
  const count = async () => (await worker.api.get('/v1/runs')).body.runs.length;
  const before = await count();
  const answers = [
    await worker.as().post('/hooks/triage/opened', issue('x')),
    await github(issue('x'), { secret: 'another' }),
    await standard('{"id":1}', { sent: '{"id":2}' }),
    await standard('{"id":1}', { at: new Date(Date.now() - 400_000) }),
  ];
  expect(answers.map(({ status, body }) => [status, body.code])).toEqual(Array(4).fill([401, 'BAD_SIGNATURE']));
  expect((await github('{}', { path: 'relay/unset' })).body.code).toBe('SECRET_MISSING');
  expect((await github('{}', { path: 'relay/other' })).body.code).toBe('TRIGGER_NOT_FOUND');
  expect((await github('{"action":"opened"}')).body.code).toBe('MAPPING_FAILED');
  expect((await github(issue(5))).body.code).toBe('INVALID_INPUT');
  expect(await count()).toBe(before);
});

test('D1: an integer that a double cannot hold is sent on with the same digits', async () => {
  const { body } = await standard('{"id": 7615917337495251231, "undeclared": true}', { id: 'msg_1' });
  const call = await eventually(() =>
    outside.calls.find(({ headers }) => headers['idempotency-key'].startsWith(body.runId)),
  );
  expect([call.url, call.text]).toEqual(['/7615917337495251231', '{"id":"7615917337495251231"}']);
  expect((await standard('{"id": 1}', { id: 'msg_1' })).body).toEqual({ status: 'duplicate', runId: body.runId });
});

test('a token hook starts as its principal, sees no credentials, and deduplicates by Idempotency-Key', async () => {
  const send = (name) => worker.as(name).post('/hooks/relay/bearer?q=x', '', { 'x-seen': '1', 'idempotency-key': 'k' });
  expect([(await send()).status, (await send('ana')).status]).toEqual([401, 403]);
  const { runId } = (await send('helpdesk')).body;
  expect(await worker.api.run({ id: runId })).toMatchObject({
    startedBy: 'helpdesk',
    input: { id: ['x', ['x-seen']] },
  });
  expect((await send('helpdesk')).body).toEqual({ status: 'duplicate', runId });
});

test('a body may have 25 MiB, of which only the mapped input enters the run', async () => {
  const sized = (bytes) => issue('Large', { pad: 'x'.repeat(bytes - issue('Large', { pad: '' }).length) });
  const { body } = await github(sized(25 * MIB));
  expect((await worker.api.run({ id: body.runId })).input).toEqual({ title: 'Large', number: 7 });
  expect((await github(sized(25 * MIB + 1))).body.code).toBe('TOO_LARGE');
});
