import type { Graph } from '../../format/graph.ts';
import { fingerprint } from '../../format/hash.ts';
import { isObject, own } from '../../format/json.ts';
import { LIMITS } from '../../format/limits.ts';
import { triggerCaller } from '../../format/principals.ts';
import { clip } from '../../format/text/wording.ts';
import { type Firing, withoutRun } from '../../runtime/triggers/firing.ts';
import { EventInbox, type Verdict, verdictOf } from '../event-inbox.ts';
import { Gate } from '../gate.ts';
import { idempotencyKeyOf } from '../http/parameters.ts';
import { Refusal, refuse } from '../http/refusal.ts';
import { bytesOf } from '../http/request-body.ts';
import type { App, Call } from '../site.ts';
import { SCHEMES } from '../webhooks/index.ts';
import { readBody, withoutCredentials } from '../webhooks/payload.ts';
import { type Delivery, isStale, type Scheme } from '../webhooks/scheme.ts';

const IGNORED = { status: 'ignored', runId: null };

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

    return accept(call, gate, { graph, name, scheme, delivery });
  });
}

interface Verified {
  readonly graph: Graph;
  readonly name: string;
  readonly scheme: Scheme | undefined;
  readonly delivery: Delivery;
}

/** Starts the run, then records the delivery, and only then answers: what a sender was told is never lost. */
async function accept(call: Call, gate: Gate, { graph, name, scheme, delivery }: Verified): Promise<Response> {
  const [headers, query] = [withoutCredentials(delivery.headers), { ...call.req.query() }];
  const { text, body } = readBody(delivery.bytes, headers);
  const fields = body.ok && isObject(body.value) ? body.value : {};
  const cleaned = scheme?.withoutCredentials?.(fields);
  const id = scheme ? scheme.deliveryId(delivery, fields) : idempotencyKeyOf(call);
  const by = gate.caller.name;
  const firing: Firing = {
    occurrence: {
      pipeline: graph.name,
      trigger: name,
      type: 'webhook',
      by,
      deliveryId: id && clip(id, LIMITS.idempotencyKeyChars),
    },
    // One without an id has a key all the same, so that replaying it twice gives one run.
    key: fingerprint(['delivery', by, graph.name, name, id ?? crypto.randomUUID()]),
  };

  const inbox = new EventInbox(call.env, gate);
  const greeting = scheme?.greeting?.(delivery, fields);
  const judge = async (): Promise<Verdict> => {
    if (greeting) return { fate: withoutRun('ignored', 'The sender was testing the connection.') };
    return body.ok ? inbox.fire(graph, firing, { body: cleaned ?? body.value, headers, query }) : verdictOf(body.error);
  };
  const { fate, problem } = await judge();
  const event = await inbox.record(firing, fate, {
    text: cleaned ? JSON.stringify(cleaned) : text,
    headers,
    query: withoutCredentials(Object.entries(query)),
    settled: greeting !== undefined || !body.ok || undefined,
  });
  if (!body.ok && problem) throw new Refusal(problem);
  if (problem) {
    const kept = `The delivery is kept. To try it again, POST /v1/trigger-events/${event.id}/replay.`;
    throw new Refusal({ ...problem, hints: [...problem.hints, kept] });
  }
  if (greeting?.challenge !== undefined) return Response.json(greeting);
  return Response.json(fate.runId === null ? IGNORED : { status: fate.outcome, runId: fate.runId });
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
      isStale(flaw)
        ? "Sign each delivery when it is sent, and check the sender's clock and the unit of its timestamp."
        : `Check that the sender signs with the value of ${secretName}, and that nothing changes the body on its way.`,
    );
  }
}
