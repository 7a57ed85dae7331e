import { createHmac } from 'node:crypto';
import { eventually } from '../support/http.js';
import { scriptedRunner } from '../support/jobs.js';
import { HOOK_SECRET, SIGNING } from '../support/notified.js';
import { deploy, service } from '../support/worker.js';

// Every address here is the mock's, written out, and there is no provider: no input can make a run call anything else.
// Jobs are claimed by the test, which runs none of them.
const filesFor = (mock) => ({
  'holdpoint.yaml': `
    secrets: [HOOK]
    roles: { all: [read, start, reply, approve, operate, audit, run_code] }
    principals: { ana: { roles: [all] }, bot: {}, nobody: {} }
    repositories: { app: { url: /nowhere, runners: [bot] } }
    notify: { ana: { type: webhook, secret: HOOK, url: "${mock}/notice", to: ana } }`,
  'order.yaml': `
    input: { n: { type: integer, default: 1 }, text: { type: string, optional: true, pattern: "^[a-z]*$" } }
    triggers:
      github: { type: webhook, verify: github, secret: HOOK, input: { n: "\${{ event.body.n }}" } }
      token: { type: webhook, verify: token }
      slack: { type: webhook, verify: slack, secret: HOOK }
      stripe: { type: webhook, verify: stripe, secret: HOOK }
      linear: { type: webhook, verify: linear, secret: HOOK }
      gitlab: { type: webhook, verify: gitlab, secret: HOOK }
      standard: { type: webhook, verify: standard, secret: HOOK }
      yearly: { type: cron, schedule: "0 0 1 1 *" }
    nodes:
      send: { type: action, uses: http, with: { url: "${mock}/call", body: { to: "\${{ callback('ask') }}" } }, next: ask }
      ask:
        type: follow-up
        fields: { n: integer, tags: { type: array, choices: [a, b], optional: true }, text: { type: string, when: "fields.n > 1" } }
        next: review
      review: { type: approval, show: "\${{ nodes.ask }}", next: { approved: pick, revised: ask } }
      pick: { type: decision, prompt: Which?, allow_custom: true, choices: { approve: { next: end }, reject: { next: fail } }, next: { custom: end } }
      fail: { type: end, error: "\${{ input }}" }`,
  'sign.yaml': 'nodes: { review: { type: approval, prompt: Pay?, show: "${{ input }}" } }',
  'build.yaml': `
    sandbox: { repository: app }
    nodes:
      make: { type: action, uses: shell, with: { run: make }, on_failure: ask, next: review }
      review: { type: approval }`,
});

/** A server under workerd, and `renew`, which makes runs that wait and gives the names by which they are reached. */
export async function liveProject() {
  const mock = await service();
  const worker = await deploy(filesFor(mock.url), {
    env: { ...SIGNING, HOOK: HOOK_SECRET },
    partitions: 2,
    withConsole: true,
  });
  const ana = worker.as('ana');
  const tokenIn = (kind) =>
    mock.calls.map(({ text }) => new RegExp(`/${kind}/([\\w.-]+)`).exec(text)?.[1]).filter(Boolean);
  async function renew() {
    mock.calls.length = 0;
    const { runId } = (await ana.post('/hooks/order/token', { n: 2 })).body;
    const runs = [(await ana.start('order')).body, (await ana.start('sign')).body];
    const build = (await ana.start('build', {}, '?wait=0')).body;
    const job = await scriptedRunner(worker).claim(5);
    await eventually(() => tokenIn('links').length > 0);
    return {
      runs: [runId, build.id, ...runs.map(({ id }) => id)],
      requests: runs.map(({ requests }) => requests[0].id),
      jobs: [job.id],
      'trigger-events': (await ana.get('/v1/trigger-events?limit=3')).body.events.map(({ id }) => id),
      links: tokenIn('links'),
      callbacks: tokenIn('callbacks'),
    };
  }
  return { worker, renew };
}

/** Headers with which every scheme takes a delivery for its sender's, so that its body is read. */
export function signatures(body = '') {
  const seconds = String(Math.floor(Date.now() / 1000));
  const mac = (prefix, key = HOOK_SECRET, encoding = 'hex') =>
    createHmac('sha256', key).update(prefix).update(body).digest(encoding);
  const id = mac('');
  return {
    'x-hub-signature-256': `sha256=${mac('')}`,
    'linear-signature': mac(''),
    'x-gitlab-token': HOOK_SECRET,
    'x-slack-request-timestamp': seconds,
    'x-slack-signature': `v0=${mac(`v0:${seconds}:`)}`,
    'stripe-signature': `t=${seconds},v1=${mac(`${seconds}.`)}`,
    'webhook-id': id,
    'webhook-timestamp': seconds,
    'webhook-signature': `v1,${mac(`${id}.${seconds}.`, Buffer.from(HOOK_SECRET.slice(6), 'base64'), 'base64')}`,
  };
}
