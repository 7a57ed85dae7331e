import { mapEvent } from '../../engine/triggers.ts';
import { type Json, own } from '../../format/json.ts';
import { LIMITS } from '../../format/limits.ts';
import { triggerCaller } from '../../format/principals.ts';
import { Gate, unwrap } from '../gate.ts';
import { bytesOf, idempotencyKeyOf, jsonOf, textOf } from '../reading.ts';
import { refuse } from '../refusal.ts';
import type { App, Call } from '../site.ts';
import { SCHEMES } from '../webhooks/index.ts';
import type { Delivery, Scheme } from '../webhooks/scheme.ts';

const CREDENTIAL_HEADER = /authorization|cookie|signature|token|secret|api-?key|password|^cf-access-/;

export function hookRoutes(app: App): void {
  app.post('/hooks/:pipeline/:trigger', async (call) => {
    const { deployment, partitions, identity } = call.env;
    const name = call.req.param('trigger');
    const graph = own(deployment.pipelines, call.req.param('pipeline'));
    const trigger = own(graph?.triggers, name);
    // Anyone can call this route, so it suggests no names.
    if (graph === undefined || trigger?.type !== 'webhook') {
      return refuse(
        'TRIGGER_NOT_FOUND',
        'There is no such webhook trigger.',
        'The path is /hooks/<pipeline>/<trigger>.',
      );
    }

    const scheme = trigger.verify === 'token' ? undefined : SCHEMES[trigger.verify];
    const gate = new Gate(deployment, partitions, scheme ? triggerCaller(name) : identity.bearerOf(call.req.raw));
    gate.require('start');
    const delivery = { headers: call.req.raw.headers, bytes: await bytesOf(call, LIMITS.webhookBytes) };
    if (scheme) await verify(call, scheme, delivery, trigger.secret as string);

    const ignored = Response.json({ status: 'ignored', runId: null });
    if (scheme?.isGreeting?.(delivery)) return ignored;
    const headers = Object.fromEntries([...delivery.headers].filter(([key]) => !CREDENTIAL_HEADER.test(key)));
    const input = unwrap(
      mapEvent(graph, trigger, { body: bodyOf(delivery), headers, query: { ...call.req.query() } }, deployment.vars),
    );
    if (input === undefined) return ignored;
    const { run, created } = await gate.deliver(
      graph.name,
      name,
      input,
      scheme ? scheme.deliveryId(delivery) : idempotencyKeyOf(call),
    );
    return Response.json({ status: created ? 'started' : 'duplicate', runId: run.id });
  });
}

async function verify(call: Call, scheme: Scheme, delivery: Delivery, secretName: string): Promise<void> {
  const secret = call.env.deployment.secrets.get(secretName);
  if (secret === undefined) {
    refuse(
      'SECRET_MISSING',
      `No value is set for the secret ${secretName}, so no delivery can be verified.`,
      'Set it in .dev.vars or the environment; on Cloudflare, with `wrangler secret put`.',
    );
  }
  const flaw = await scheme.flaw(delivery, secret, Date.now());
  if (flaw !== undefined) {
    refuse(
      'BAD_SIGNATURE',
      flaw,
      `Check that the sender signs with the value of ${secretName}, and that nothing changes the body on its way.`,
    );
  }
}

function bodyOf({ headers, bytes }: Delivery): Json {
  const text = textOf(bytes);
  const type = headers.get('content-type') ?? '';
  if (text.trim() === '') return {};
  if (/json/i.test(type) || /^\s*[{[]/.test(text)) return jsonOf(text);
  if (!/x-www-form-urlencoded/i.test(type)) return text;
  const form = Object.fromEntries(new URLSearchParams(text));
  // GitHub and Slack can send their JSON as a form's one field.
  return form.payload !== undefined && Object.keys(form).length === 1 ? jsonOf(form.payload) : form;
}
