import type { BackupPage, BackupPlan, FreezeState, RestoreState } from '../format/backup.ts';
import type { JournalPage } from '../format/chain.ts';
import type {
  EventDocument,
  ForkBody,
  PipelineSummary,
  ReplyBody,
  RequestDocument,
  RunDocument,
  RunStatus,
  Supervision,
} from '../format/documents.ts';
import type { Graph } from '../format/graph.ts';
import type { JsonObject } from '../format/json.ts';
import { AS_HEADER } from '../format/local.ts';
import type { PlanBody } from '../format/plans.ts';
import type { UsageReport } from '../format/usage-totals.ts';
import type { CommandOutput, EvidencePage, FileText, Listing } from '../format/workbench.ts';
import { HoldpointError, refusalOf } from './error.ts';
import { ASKED_ATTEMPTS, pauseAsAsked } from './retry.ts';

export { HoldpointError };

export interface ClientOptions {
  readonly url: string;
  readonly token?: string;
  /** Under `holdpoint dev`, the principal to act as. */
  readonly as?: string;
  /** Whether a call that is safe to repeat is sent again after `UNAVAILABLE`. */
  readonly repeatsUnavailable?: boolean;
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface SendOptions {
  /** Seconds to wait for the run's next question or its end. */
  readonly wait?: number;
  readonly idempotencyKey?: string;
  readonly signal?: AbortSignal;
}

interface WatchOptions {
  readonly after?: number;
  readonly wait?: number;
  readonly signal?: AbortSignal;
}

interface PageOptions {
  readonly limit?: number;
  readonly cursor?: string;
}

interface McpOptions {
  /** What the MCP client on whose behalf the call is made can do. */
  readonly capabilities: object;
  readonly idempotencyKey?: string;
  readonly signal?: AbortSignal;
}

interface McpResponse {
  readonly result?: object;
  readonly error?: { readonly code: number; readonly message: string };
}

interface WorkbenchAnswers {
  list: Listing;
  read: FileText;
  exec: CommandOutput;
  clean: object;
}

const MCP_REVISION = '2026-07-28';

interface Exchange {
  readonly headers?: object;
  readonly query?: object;
  readonly body?: object;
  readonly idempotencyKey?: string;
  readonly signal?: AbortSignal;
}

/** All of the API that the CLI uses. What the package exports is in `library.ts`. */
export class Client {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  async pipelines(): Promise<PipelineSummary[]> {
    return (await this.#exchange<{ pipelines: PipelineSummary[] }>(['pipelines'])).pipelines;
  }

  start(
    pipeline: string,
    input: JsonObject = {},
    {
      wait,
      subject,
      supervision,
      ...sending
    }: SendOptions & { subject?: { url: string; title?: string }; supervision?: Supervision } = {},
  ): Promise<RunDocument> {
    return this.#exchange(['pipelines', pipeline, 'runs'], {
      query: { wait },
      body: { input, subject, supervision },
      ...sending,
    });
  }

  pipeline(name: string): Promise<Graph> {
    return this.#exchange(['pipelines', name]);
  }

  plan(body: PlanBody, { wait, ...sending }: SendOptions): Promise<RunDocument> {
    return this.#exchange(['plans'], { query: { wait }, body, ...sending });
  }

  get(runId: string, { signal, ...query }: WatchOptions = {}): Promise<RunDocument> {
    return this.#exchange(['runs', runId], { query, signal });
  }

  runs(
    query: PageOptions & { pipeline?: string; status?: RunStatus; subject?: string } = {},
  ): Promise<{ runs: RunDocument[]; cursor: string | null }> {
    return this.#exchange(['runs'], { query });
  }

  events(runId: string, { signal, ...query }: WatchOptions = {}): Promise<{ events: EventDocument[]; cursor: number }> {
    return this.#exchange(['runs', runId, 'events'], { query, signal });
  }

  journal(runId: string, query: { after?: number } = {}): Promise<JournalPage> {
    return this.#exchange(['runs', runId, 'journal'], { query });
  }

  usage(query: { from?: string; to?: string; pipeline?: string; by?: string }): Promise<UsageReport> {
    return this.#exchange(['usage'], { query });
  }

  freeze(route: 'freeze' | 'thaw'): Promise<FreezeState> {
    return this.#exchange([route], { body: {} });
  }

  backupPlan(): Promise<BackupPlan> {
    return this.#exchange(['backup']);
  }

  backupPage(cursor: string): Promise<BackupPage> {
    return this.#exchange(['backup', 'records'], { query: { cursor } });
  }

  restore(step: 'begin' | 'records' | 'finish' | 'abandon', body: object): Promise<RestoreState> {
    return this.#exchange(['restore', step], { body });
  }

  operate(
    runId: string,
    operation: 'cancel' | 'pause' | 'resume' | 'retry',
    options: SendOptions = {},
  ): Promise<RunDocument> {
    return this.#post(runId, operation, {}, options);
  }

  fork(runId: string, body: ForkBody, options: SendOptions = {}): Promise<RunDocument> {
    return this.#post(runId, 'fork', body, options);
  }

  say(runId: string, text: string, options: SendOptions = {}): Promise<RunDocument> {
    return this.#post(runId, 'messages', { text }, options);
  }

  evidence(runId: string, query: PageOptions = {}): Promise<EvidencePage> {
    return this.#exchange(['runs', runId, 'evidence'], { query });
  }

  async download(runId: string, hash: string): Promise<Uint8Array> {
    const response = await this.#fetch(pathOf(['runs', runId, 'evidence', hash]), {}, 'application/octet-stream');
    return new Uint8Array(await response.arrayBuffer());
  }

  sandbox<Action extends keyof WorkbenchAnswers>(
    runId: string,
    action: Action,
    body: object,
  ): Promise<WorkbenchAnswers[Action]> {
    return this.#exchange(['runs', runId, 'sandbox', action], { body });
  }

  requests(query: PageOptions = {}): Promise<{ requests: RequestDocument[]; cursor: string | null }> {
    return this.#exchange(['requests'], { query });
  }

  request(requestId: string): Promise<RequestDocument> {
    return this.#exchange(['requests', requestId]);
  }

  reply(requestId: string, body: ReplyBody, { wait, ...sending }: SendOptions = {}): Promise<RunDocument> {
    return this.#exchange(['requests', requestId, 'reply'], { query: { wait }, body, ...sending });
  }

  /** One MCP request. Its revision has no handshake, so each request says who sends it. */
  mcp(method: string, params: { name?: string }, { capabilities, ...sending }: McpOptions): Promise<McpResponse> {
    const _meta = {
      'io.modelcontextprotocol/protocolVersion': MCP_REVISION,
      'io.modelcontextprotocol/clientCapabilities': capabilities,
    };
    const headers = {
      accept: 'application/json, text/event-stream',
      'mcp-protocol-version': MCP_REVISION,
      'mcp-method': method,
      'mcp-name': params.name && mcpHeaderValue(params.name),
    };
    const body = { jsonrpc: '2.0', id: 1, method, params: { ...params, _meta } };
    return this.#send('/mcp', { headers, body, ...sending });
  }

  #post(runId: string, route: string, body: object, { wait, ...sending }: SendOptions): Promise<RunDocument> {
    return this.#exchange(['runs', runId, route], { query: { wait }, body, ...sending });
  }

  #exchange<T>(path: readonly string[], exchange: Exchange = {}): Promise<T> {
    return this.#send(pathOf(path), exchange);
  }

  async #send<T>(path: string, exchange: Exchange): Promise<T> {
    return (await (await this.#fetch(path, exchange, 'application/json')).json()) as T;
  }

  async #fetch(
    path: string,
    { query = {}, headers: extra, body, idempotencyKey, signal }: Exchange,
    expected: string,
  ): Promise<Response> {
    const { url, token, as, fetch: send = fetch } = this.#options;
    const search = new URLSearchParams(present(query)).toString();
    const headers = present({
      ...extra,
      authorization: token && `Bearer ${token}`,
      [AS_HEADER]: as,
      'idempotency-key': idempotencyKey,
      'content-type': body && 'application/json',
    });
    const target = `${url.replace(/\/+$/, '')}${path}${search && `?${search}`}`;
    const isSafeToRepeat = body === undefined || idempotencyKey !== undefined;
    for (let attempt = 1; ; attempt++) {
      // A redirect would turn a POST into a GET, and most often leads to a sign-in page.
      const response = await send(target, {
        method: body ? 'POST' : 'GET',
        headers,
        body: body && JSON.stringify(body),
        signal,
        redirect: 'manual',
      });
      const type = response.headers.get('content-type') ?? '';
      if (response.ok && type.startsWith(expected)) return response;
      const refusal = await refusalOf(response);
      const { code } = refusal.problem;
      // An overloaded server has taken nothing, so any call can be sent again.
      const again =
        code === 'OVERLOADED' || (code === 'UNAVAILABLE' && isSafeToRepeat && this.#options.repeatsUnavailable);
      if (!again || attempt >= ASKED_ATTEMPTS) throw refusal;
      await pauseAsAsked(response, signal);
    }
  }
}

function pathOf(segments: readonly string[]): string {
  return `/v1/${segments.map(encodeURIComponent).join('/')}`;
}

function mcpHeaderValue(text: string): string {
  if (/^[\w.-]+$/.test(text)) return text;
  return `=?base64?${btoa(Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''))}?=`;
}

function present(record: object): [string, string][] {
  return Object.entries(record).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, String(value)]],
  );
}
