import type { Operation } from '../engine/events.ts';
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
import { BUCKETS, bucketOfKey, bucketOfRun, isRunId, parseRequestId } from '../format/ids.ts';
import { type JsonObject, own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { notFound, type Problem, problem } from '../format/problems.ts';
import type { Result } from '../format/result.ts';
import type { Caller, Permission } from '../format/settings.ts';
import type { PageRequest, RunFilter } from '../runtime/commands.ts';
import { type Deployment, unknownPipeline } from '../runtime/deployment.ts';
import { mergePages } from '../runtime/listings.ts';
import type { Partitions } from '../runtime/partitions.ts';
import { Refusal } from './refusal.ts';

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
  return {
    name,
    version,
    description: description ?? null,
    inputSchema: input ? objectSchema(input) : { type: 'object' },
    triggers: Object.keys(triggers),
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

  start(
    pipeline: string,
    input: JsonObject,
    { idempotencyKey, waitMs }: Sending,
  ): Promise<{ run: RunState; created: boolean }> {
    // Keys are the caller's own, so nobody can reach another's run by guessing one.
    const once =
      idempotencyKey === undefined
        ? undefined
        : { key: fingerprint(['start', this.caller.name, pipeline, idempotencyKey]), fingerprint: fingerprint(input) };
    return this.#start({ pipeline, input, once, waitMs });
  }

  /** Starts a run for a webhook delivery, at most once for its id. */
  deliver(
    pipeline: string,
    name: string,
    input: JsonObject,
    deliveryId: string | undefined,
  ): Promise<{ run: RunState; created: boolean }> {
    const once =
      deliveryId === undefined
        ? undefined
        : { key: fingerprint(['delivery', this.caller.name, pipeline, name, deliveryId]) };
    return this.#start({
      pipeline,
      input,
      once,
      waitMs: 0,
      trigger: { name, type: 'webhook', deliveryId: deliveryId ?? null },
    });
  }

  async #start(args: {
    pipeline: string;
    input: JsonObject;
    once?: { key: string };
    waitMs: number;
    trigger?: JsonObject;
  }): Promise<{ run: RunState; created: boolean }> {
    this.require('start');
    const bucket = args.once ? bucketOfKey(args.once.key) : Math.floor(Math.random() * BUCKETS);
    return unwrap(await this.#partitions.send(bucket, 'start', { ...args, bucket, caller: this.caller }));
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
