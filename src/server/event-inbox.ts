import type { Fate, TriggerEvent, TriggerEventDetail } from '../format/api/trigger-events.ts';
import type { Trigger } from '../format/files/triggers.ts';
import type { Graph } from '../format/graph.ts';
import { bucketOfKey, bucketOfRun, EVENT_ID } from '../format/ids.ts';
import { own } from '../format/json.ts';
import type { Problem } from '../format/problems.ts';
import { chunksOf } from '../runtime/store/chunks.ts';
import { type Firing, refusedWith, startOf, turnedDown, withRun } from '../runtime/triggers/firing.ts';
import type { StoredEvent } from '../runtime/triggers/trigger-events.ts';
import type { Gate } from './gate.ts';
import { refuse, unwrap } from './http/refusal.ts';
import type { Site } from './site.ts';
import { type Payload, parseBody, type RawPayload } from './webhooks/payload.ts';

/** The headers and one chunk of the body, which is all of most deliveries. */
const PARTS_WITH_RECORD = 2;

export interface Verdict {
  readonly fate: Fate;
  /** Why it failed. */
  readonly problem?: Problem;
}

export function verdictOf(problem: Problem): Verdict {
  const fate = refusedWith(problem);
  return { fate, problem: fate.outcome === 'failed' ? problem : undefined };
}

/** Deliveries and ticks, as one caller may use them. Mapping happens here, where a large body holds up no partition. */
export class EventInbox {
  readonly #site: Site;
  readonly #gate: Gate;

  constructor(site: Site, gate: Gate) {
    this.#site = site;
    this.#gate = gate;
  }

  async fire(graph: Graph, firing: Firing, payload: Payload | undefined): Promise<Verdict> {
    this.#gate.require('start');
    const request = startOf(graph, firing, this.#site.deployment.vars, payload);
    if (!request.ok) return verdictOf(request.error);
    if (request.value === undefined) return { fate: turnedDown(graph.triggers[firing.occurrence.trigger] as Trigger) };
    const started = await this.#site.partitions.start({ ...request.value, waitMs: 0 });
    // Keeping the delivery would add to the queue that is full.
    if (!started.ok && started.error.code === 'OVERLOADED') return unwrap(started);
    return started.ok ? { fate: withRun(started.value.run.id, started.value.created) } : verdictOf(started.error);
  }

  /** A body goes part by part, because a whole one can be more than a call to an object may carry. */
  async record(firing: Firing, fate: Fate, { text, ...envelope }: RawPayload): Promise<TriggerEvent> {
    const { partitions } = this.#site;
    const bucket = bucketOfKey(firing.key);
    const parts = [JSON.stringify(envelope), ...chunksOf(text)];
    const first = parts.slice(0, PARTS_WITH_RECORD);
    const event = unwrap(
      await partitions.send(bucket, 'recordEvent', { bucket, firing, fate, parts: parts.length, first }),
    );
    for (let part = first.length; part < parts.length; part++) {
      unwrap(await partitions.send(bucket, 'storePart', { id: event.id, part, text: parts[part] as string }));
    }
    return event;
  }

  async read(id: string): Promise<TriggerEventDetail> {
    const stored = await this.#load(id);
    const raw = await this.#payloadOf(stored);
    if (raw === undefined) return { ...stored.event, payload: null };
    const body = parseBody(raw);
    return {
      ...stored.event,
      payload: { body: body.ok ? body.value : raw.text, headers: raw.headers, query: raw.query },
    };
  }

  async replay(id: string): Promise<TriggerEvent> {
    const { caller } = this.#gate;
    this.#gate.require('start');
    const stored = await this.#load(id);
    const { event, key } = stored;
    if (event.runId !== null) return event;
    const graph = own(this.#site.deployment.pipelines, event.pipeline);
    if (graph === undefined || own(graph.triggers, event.trigger)?.type !== event.type) {
      return refuse(
        'TRIGGER_NOT_FOUND',
        `${event.pipeline} no longer has the ${event.type} trigger \`${event.trigger}\`.`,
        'Deploy it again to replay its events.',
      );
    }
    const { fate } = await this.#fireAgain(graph, { occurrence: { ...event, requestedBy: caller.name }, key }, stored);
    return (
      unwrap(await this.#site.partitions.send(bucketOfRun(id), 'amendEvent', { id, fate, caller })) ?? noSuchEvent()
    );
  }

  async #fireAgain(graph: Graph, firing: Firing, stored: StoredEvent): Promise<Verdict> {
    if (stored.event.type === 'cron') return this.fire(graph, firing, undefined);
    const raw =
      (await this.#payloadOf(stored)) ??
      refuse(
        'EVENT_NOT_FOUND',
        'The body of this delivery was not stored in full.',
        'Have the sender deliver it again.',
      );
    if (raw.settled) {
      const { outcome, runId, reason } = stored.event;
      return { fate: { outcome, runId, reason } };
    }
    const body = parseBody(raw);
    return body.ok
      ? this.fire(graph, firing, { body: body.value, headers: raw.headers, query: raw.query })
      : verdictOf(body.error);
  }

  /** A payload holds more than its trigger lets into a run, so `read` alone does not reach it. */
  async #load(id: string): Promise<StoredEvent> {
    this.#gate.require('read');
    this.#gate.require('operate');
    if (!EVENT_ID.test(id)) return noSuchEvent();
    return unwrap(await this.#site.partitions.send(bucketOfRun(id), 'loadEvent', { id })) ?? noSuchEvent();
  }

  async #payloadOf({ event: { id }, parts }: StoredEvent): Promise<RawPayload | undefined> {
    const texts: string[] = [];
    for (let part = 0; part < parts; part++) {
      const text = unwrap(await this.#site.partitions.send(bucketOfRun(id), 'loadPart', { id, part }));
      if (text === null) return undefined;
      texts.push(text);
    }
    const [envelope, ...body] = texts;
    return envelope === undefined
      ? undefined
      : { ...(JSON.parse(envelope) as Omit<RawPayload, 'text'>), text: body.join('') };
  }
}

function noSuchEvent(): never {
  return refuse('EVENT_NOT_FOUND', 'There is no trigger event with this id.', 'GET /v1/trigger-events lists them.');
}
