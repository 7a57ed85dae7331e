import type { Operation } from '../engine/events.ts';
import type { AuditEvent } from '../format/audit.ts';
import type { Catalog, CatalogFile } from '../format/catalog.ts';
import type { JournalPage } from '../format/chain.ts';
import type { ChangeRequestRecord } from '../format/change-requests.ts';
import type {
  EventDocument,
  ForkBody,
  PipelineSummary,
  ReplyBody,
  RequestState,
  RunState,
} from '../format/documents.ts';
import type { Graph, Project } from '../format/graph.ts';
import { fingerprint } from '../format/hash.ts';
import { BUCKETS, bucketOfKey, bucketOfRun, homeBucket, isRunId, parseRequestId } from '../format/ids.ts';
import { type Json, type JsonObject, own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { PLANNER, type PlanBody } from '../format/plans.ts';
import { notFound, problem } from '../format/problems.ts';
import type { Caller, Permission } from '../format/settings.ts';
import type { TriggerEvent } from '../format/trigger-events.ts';
import type { UsageQuery, UsageReport } from '../format/usage-totals.ts';
import type { EvidencePage, WorkbenchTask } from '../format/workbench.ts';
import type { Answer, AuditFilter, EventFilter, PageRequest, RunFilter, StartRequest } from '../runtime/commands.ts';
import { type Deployment, unknownPipeline } from '../runtime/deployment.ts';
import { mergePages } from '../runtime/listings.ts';
import type { Partitions } from '../runtime/partitions.ts';
import { mergeUsage } from '../runtime/usage.ts';
import { blobResponse } from './blob-transfer.ts';
import { summarize } from './pipeline-summary.ts';
import { Refusal, refuse, unwrap } from './refusal.ts';
import { RunnerGate } from './runner-gate.ts';

/** Even a runner that is waiting needs a moment. */
const SHORTEST_CLAIM_MS = 500;

const catalogs = new WeakMap<Deployment, Catalog>();

export interface Paging {
  readonly cursor?: string;
  readonly limit: number;
}

export interface Sending {
  readonly idempotencyKey?: string;
  readonly waitMs: number;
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

  async catalog(): Promise<Catalog> {
    this.require('read');
    const { indexFiles } = await import('../compiler/file-index.ts');
    const deployment = this.#deployment;
    if (!catalogs.has(deployment)) catalogs.set(deployment, { files: indexFiles(deployment.sources ?? {}) });
    return catalogs.get(deployment) as Catalog;
  }

  /** Only what the catalog lists, and so never the settings. */
  async catalogFile(path: string): Promise<CatalogFile> {
    const { files } = await this.catalog();
    if (files.some((file) => file.path === path)) return { path, text: own(this.#deployment.sources, path) as string };
    return refuse('FILE_NOT_FOUND', 'No pipeline, action or skill has this path.', 'Give one that /v1/catalog lists.');
  }

  /** It says only that something has changed, which anyone may know. */
  async changes(cursor: string | undefined, waitMs: number): Promise<string> {
    const answer = await this.#partitions.send(0, 'changes', { cursor, waitMs });
    if (!answer.ok && answer.error.code === 'OVERLOADED') return unwrap(answer);
    // A deploy or an eviction cuts a wait short, and the next instance has a new cursor.
    return unwrap(answer.ok ? answer : await this.#partitions.send(0, 'changes', { waitMs: 0 }));
  }

  async start(
    pipeline: string,
    input: JsonObject,
    { idempotencyKey, waitMs }: Sending,
    {
      subject,
      supervision,
      plan,
    }: Pick<StartRequest, 'subject' | 'supervision'> & { plan?: { body: PlanBody; graph: Graph } } = {},
  ): Promise<{ run: RunState; created: boolean }> {
    this.require('start');
    if (supervision) this.require('operate');
    // Keys are the caller's own, so nobody can reach another's run by guessing one.
    const once =
      idempotencyKey === undefined
        ? undefined
        : {
            key: fingerprint(['start', this.caller.name, pipeline, idempotencyKey]),
            fingerprint: fingerprint(
              plan?.body ?? (supervision ? [input, subject ?? null, supervision] : subject ? [input, subject] : input),
            ),
          };
    const bucket = once ? bucketOfKey(once.key) : this.#bucketWithoutKey(pipeline);
    return unwrap(
      await this.#partitions.start({
        pipeline,
        input,
        subject,
        supervision,
        graph: plan?.graph,
        once,
        waitMs,
        bucket,
        caller: this.caller,
      }),
    );
  }

  /** For drafting against. It holds the settings, and so is never given to the caller as it is. */
  project(): Project {
    this.require('read');
    return this.#deployment;
  }

  async plan(body: PlanBody, sending: Sending): Promise<{ run: RunState; created: boolean }> {
    this.require('start');
    const { plannerOf } = await import('../planning/planner.ts');
    const { description, name } = body;
    const graph = unwrap(plannerOf(this.project(), body));
    return this.start(PLANNER, { description, ...(name && { name }) }, sending, { plan: { body, graph } });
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

  async runGraph(runId: string): Promise<Graph> {
    return unwrap(await this.#partitions.send(this.#bucket(runId, 'read'), 'runGraph', { runId }));
  }

  async events(
    runId: string,
    watch: { after: number; limit: number; waitMs: number },
  ): Promise<{ events: EventDocument[]; finished: boolean }> {
    return unwrap(
      await this.#partitions.send(this.#bucket(runId, 'read'), 'events', { runId, caller: this.caller, ...watch }),
    );
  }

  async journal(runId: string, page: { after: number; limit: number }): Promise<JournalPage> {
    return unwrap(await this.#partitions.send(this.#bucket(runId, 'audit'), 'journal', { runId, ...page }));
  }

  async readings(): Promise<Answer<'readings'>[]> {
    this.require('read');
    return this.#partitions.sendToEach('readings', {});
  }

  async usage(query: UsageQuery): Promise<UsageReport> {
    this.require('read');
    const report = mergeUsage(unwrap(await this.#partitions.sendToAll('usage', query)), query);
    if (report.rows.length <= LIMITS.usageRows) return report;
    return refuse(
      'INVALID_REQUEST',
      `The totals have more than the limit of ${LIMITS.usageRows} rows.`,
      'Ask for a shorter period, one pipeline or fewer groups.',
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

  async changeRequests(
    query: { pipeline?: string } & Paging,
  ): Promise<{ items: ChangeRequestRecord[]; cursor: string | null }> {
    this.require('read');
    return mergePages(unwrap(await this.#partitions.sendToAll('changeRequests', this.#page(query))), query.limit);
  }

  async audit(query: AuditFilter & Paging): Promise<{ items: AuditEvent[]; cursor: string | null }> {
    this.require('audit');
    return mergePages(unwrap(await this.#partitions.sendToAll('audit', this.#page(query))), query.limit);
  }

  async evidence(runId: string, { cursor, limit }: Paging): Promise<EvidencePage> {
    const after = Number(cursor ?? 0);
    return unwrap(await this.#partitions.send(this.#bucket(runId, 'read'), 'evidence', { runId, after, limit }));
  }

  async download(runId: string, hash: string): Promise<Response> {
    const bucket = this.#bucket(runId, 'read');
    const bytes = unwrap(await this.#partitions.send(bucket, 'evidenceBytes', { runId, hash }));
    return blobResponse(this.#partitions, { bucket, hash, bytes });
  }

  /** `waitMs` is how long a runner has to take the job. */
  async workbench(runId: string, task: WorkbenchTask, waitMs: number): Promise<Json> {
    this.require('read');
    const result = unwrap(
      await this.#partitions.send(this.#bucket(runId, 'run_code'), 'workbench', {
        runId,
        caller: this.caller,
        task,
        waitMs: Math.max(waitMs, SHORTEST_CLAIM_MS),
      }),
    );
    if (result?.ok) return result.output;
    if (result === null) {
      return refuse(
        'JOB_FAILED',
        'The runner has not finished the job in time.',
        "The run's journal will say how it ends.",
      );
    }
    const { code, message, hints } = result.failure;
    return code === 'NO_RUNNER' || code === 'SANDBOX_BUSY'
      ? refuse(code, message, ...hints)
      : refuse('JOB_FAILED', `${code}: ${message}`, ...hints);
  }

  asRunner(): RunnerGate {
    return new RunnerGate(this.#deployment, this.#partitions, this.caller);
  }

  // Who may see or answer a request depends on the request, so its partition judges that.

  async requests(query: Paging): Promise<{ items: RequestState[]; cursor: string | null }> {
    return mergePages(unwrap(await this.#partitions.sendToAll('requests', this.#page(query))), query.limit);
  }

  async urgentRequests(query: Paging): Promise<{ items: RequestState[]; cursor: string | null }> {
    const pages = unwrap(await this.#partitions.sendToAll('urgentRequests', this.#page(query)));
    return mergePages(pages, query.limit, 'rising');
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

  require(...permissions: readonly Permission[]): void {
    const missing = permissions.filter((each) => !this.caller.permissions.includes(each));
    if (missing.length === 0) return;
    const [noun, pronoun] = missing.length === 1 ? ['permission', 'it'] : ['permissions', 'them'];
    throw new Refusal(
      problem(
        'FORBIDDEN',
        `${this.caller.name} does not have the ${noun} ${missing.map((each) => `\`${each}\``).join(', ')}.`,
        `Give the principal a role that has ${pronoun}, in holdpoint.yaml.`,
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
