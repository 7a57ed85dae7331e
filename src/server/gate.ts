import type { Operation } from '../engine/events.ts';
import { ticksAfter } from '../format/cron.ts';
import type {
  EventDocument,
  ForkBody,
  PipelineSummary,
  ReplyBody,
  RequestState,
  RunState,
} from '../format/documents.ts';
import { objectSchema } from '../format/fields.ts';
import type { Graph } from '../format/graph.ts';
import { fingerprint } from '../format/hash.ts';
import { BUCKETS, bucketOfKey, bucketOfRun, homeBucket, isRunId, parseRequestId } from '../format/ids.ts';
import { type JsonObject, own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { notFound, type Problem, problem } from '../format/problems.ts';
import type { Result } from '../format/result.ts';
import type { Caller, Permission } from '../format/settings.ts';
import type { RunSubject } from '../format/subject.ts';
import type { TriggerEvent } from '../format/trigger-events.ts';
import type { EventFilter, PageRequest, RunFilter } from '../runtime/commands.ts';
import { type Deployment, unknownPipeline } from '../runtime/deployment.ts';
import { mergePages } from '../runtime/listings.ts';
import type { Partitions } from '../runtime/partitions.ts';
import { Refusal } from './refusal.ts';

const NEXT_TICKS = 3;

export interface Paging {
  readonly cursor?: string;
  readonly limit: number;
}

export interface Sending {
  readonly idempotencyKey?: string;
  readonly waitMs: number;
}

export function unwrap<T>(result: Result<T, Problem>): T {
  if (result.ok) return result.value;
  throw new Refusal(result.error);
}

export function summarize({ name, version, description, input, triggers }: Graph): PipelineSummary {
  const schedules = Object.entries(triggers).flatMap(([key, trigger]) => {
    if (trigger.type !== 'cron') return [];
    const next = ticksAfter(trigger, Date.now(), NEXT_TICKS).map((tick) => new Date(tick).toISOString());
    return [[key, { schedule: trigger.schedule, timezone: trigger.timezone, next }]];
  });
  return {
    name,
    version,
    description: description ?? null,
    inputSchema: input ? objectSchema(input) : { type: 'object' },
    triggers: Object.keys(triggers),
    ...(schedules.length > 0 && { schedules: Object.fromEntries(schedules) }),
  };
}

/** What one caller can do. Every surface goes through here, so none can have rules of its own. */
export class Gate {
  readonly caller: Caller;
  readonly #deployment: Deployment;
  readonly #partitions: Partitions;

  constructor(deployment: Deployment, partitions: Partitions, caller: Caller) {
    this.#deployment = deployment;
    this.#partitions = partitions;
    this.caller = caller;
  }

  pipelines(): PipelineSummary[] {
    // Whoever may start a pipeline must be able to learn its inputs.
    if (!this.caller.permissions.includes('start')) this.require('read');
    return Object.values(this.#deployment.pipelines).map(summarize);
  }

  graph(name: string): Graph {
    this.require('read');
    const graph = own(this.#deployment.pipelines, name);
    if (graph === undefined) throw new Refusal(unknownPipeline(this.#deployment, name));
    return graph;
  }

  async start(
    pipeline: string,
    input: JsonObject,
    { idempotencyKey, waitMs }: Sending,
    subject?: RunSubject,
  ): Promise<{ run: RunState; created: boolean }> {
    this.require('start');
    // Keys are the caller's own, so nobody can reach another's run by guessing one.
    const once =
      idempotencyKey === undefined
        ? undefined
        : {
            key: fingerprint(['start', this.caller.name, pipeline, idempotencyKey]),
            fingerprint: fingerprint(subject ? [input, subject] : input),
          };
    const bucket = once ? bucketOfKey(once.key) : this.#bucketWithoutKey(pipeline);
    return unwrap(
      await this.#partitions.start({ pipeline, input, subject, once, waitMs, bucket, caller: this.caller }),
    );
  }

  #bucketWithoutKey(pipeline: string): number {
    return own(this.#deployment.pipelines, pipeline)?.concurrency
      ? homeBucket(pipeline)
      : Math.floor(Math.random() * BUCKETS);
  }

  async run(runId: string, watch: { after?: number; waitMs: number }): Promise<RunState> {
    return unwrap(
      await this.#partitions.send(this.#bucket(runId, 'read'), 'run', { runId, caller: this.caller, ...watch }),
    );
  }

  async events(
    runId: string,
    watch: { after: number; limit: number; waitMs: number },
  ): Promise<{ events: EventDocument[]; finished: boolean }> {
    return unwrap(
      await this.#partitions.send(this.#bucket(runId, 'read'), 'events', { runId, caller: this.caller, ...watch }),
    );
  }

  async operate(
    runId: string,
    type: Operation['type'],
    { idempotencyKey, waitMs }: Sending,
    text?: string,
  ): Promise<RunState> {
    const key = idempotencyKey && fingerprint([this.caller.name, type, text, idempotencyKey]);
    return unwrap(
      await this.#partitions.send(this.#bucket(runId, 'operate'), 'operate', {
        runId,
        caller: this.caller,
        type,
        text,
        key,
        waitMs,
      }),
    );
  }

  /** A fork is a new run that shows what the original held, so it takes all three permissions. */
  async fork(
    runId: string,
    body: ForkBody,
    { idempotencyKey, waitMs }: Sending,
  ): Promise<{ run: RunState; created: boolean }> {
    this.require('read');
    this.require('start');
    const once =
      idempotencyKey === undefined
        ? undefined
        : { key: fingerprint(['fork', this.caller.name, runId, idempotencyKey]), fingerprint: fingerprint(body) };
    return unwrap(
      await this.#partitions.send(this.#bucket(runId, 'operate'), 'fork', {
        runId,
        caller: this.caller,
        body,
        once,
        waitMs,
      }),
    );
  }

  async runs(query: RunFilter & Paging): Promise<{ items: RunState[]; cursor: string | null }> {
    this.require('read');
    return mergePages(unwrap(await this.#partitions.sendToAll('runs', this.#page(query))), query.limit);
  }

  async triggerEvents(query: EventFilter & Paging): Promise<{ items: TriggerEvent[]; cursor: string | null }> {
    this.require('read');
    return mergePages(unwrap(await this.#partitions.sendToAll('triggerEvents', this.#page(query))), query.limit);
  }

  // Who may see or answer a request depends on the request, so its partition judges that.

  async requests(query: Paging): Promise<{ items: RequestState[]; cursor: string | null }> {
    return mergePages(unwrap(await this.#partitions.sendToAll('requests', this.#page(query))), query.limit);
  }

  async request(requestId: string): Promise<RequestState> {
    const at = locate(requestId);
    return unwrap(await this.#partitions.send(bucketOfRun(at.runId), 'request', { ...at, caller: this.caller }));
  }

  async reply(requestId: string, body: ReplyBody, sending: Sending): Promise<RunState> {
    const at = locate(requestId);
    return unwrap(
      await this.#partitions.send(bucketOfRun(at.runId), 'reply', { ...at, body, caller: this.caller, ...sending }),
    );
  }

  require(permission: Permission): void {
    if (this.caller.permissions.includes(permission)) return;
    throw new Refusal(
      problem(
        'FORBIDDEN',
        `${this.caller.name} does not have the permission \`${permission}\`.`,
        'Give the principal a role that has it, in holdpoint.yaml.',
      ),
    );
  }

  #page<Query extends Paging>(query: Query): Query & PageRequest {
    return { ...query, caller: this.caller, maxChars: LIMITS.pageBytes / this.#deployment.partitions };
  }

  #bucket(runId: string, permission: Permission): number {
    this.require(permission);
    if (!isRunId(runId)) throw new Refusal(notFound('run'));
    return bucketOfRun(runId);
  }
}

function locate(requestId: string): { runId: string; visit: number } {
  const at = parseRequestId(requestId);
  if (at !== undefined) return at;
  const hints = isRunId(requestId)
    ? ["This is a run's id. A reply goes to the `id` of one of its `requests`."]
    : notFound('request').hints;
  throw new Refusal({ ...notFound('request'), hints });
}
