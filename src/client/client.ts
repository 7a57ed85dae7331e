import type {
  EventDocument,
  ForkBody,
  PipelineSummary,
  ProblemDocument,
  ReplyBody,
  RequestDocument,
  RunDocument,
  RunStatus,
} from '../format/documents.ts';
import type { JsonObject } from '../format/json.ts';
import { AS_HEADER } from '../format/local.ts';
import { HoldpointError } from './error.ts';

export { HoldpointError };

export interface ClientOptions {
  readonly url: string;
  readonly token?: string;
  /** Under `holdpoint dev`, the principal to act as. */
  readonly as?: string;
  readonly fetch?: (url: string, init: RequestInit) => Promise<Response>;
}

export interface SendOptions {
  /** Seconds to wait for the run's next question or its end. */
  readonly wait?: number;
  readonly idempotencyKey?: string;
  readonly signal?: AbortSignal;
}

export interface WatchOptions {
  readonly after?: number;
  readonly wait?: number;
  readonly signal?: AbortSignal;
}

export interface PageOptions {
  readonly limit?: number;
  readonly cursor?: string;
}

export interface McpOptions {
  /** What the MCP client on whose behalf the call is made can do. */
  readonly capabilities: object;
  readonly idempotencyKey?: string;
  readonly signal?: AbortSignal;
}

export interface McpResponse {
  readonly result?: object;
  readonly error?: { readonly code: number; readonly message: string };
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
    { wait, subject, ...sending }: SendOptions & { subject?: { url: string; title?: string } } = {},
  ): Promise<RunDocument> {
    return this.#exchange(['pipelines', pipeline, 'runs'], { query: { wait }, body: { input, subject }, ...sending });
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
    return this.#send(`/v1/${path.map(encodeURIComponent).join('/')}`, exchange);
  }

  async #send<T>(path: string, { query = {}, headers: extra, body, idempotencyKey, signal }: Exchange): Promise<T> {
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
    // A redirect would turn a POST into a GET, and most often leads to a sign-in page.
    const response = await send(target, {
      method: body ? 'POST' : 'GET',
      headers,
      body: body && JSON.stringify(body),
      signal,
      redirect: 'manual',
    });
    const type = response.headers.get('content-type') ?? '';
    if (response.ok && type.startsWith('application/json')) return (await response.json()) as T;
    if (type.startsWith('application/problem+json')) {
      throw new HoldpointError((await response.json()) as ProblemDocument);
    }
    await response.body?.cancel();
    const { status, statusText: title } = response;
    const hints = ['Check the URL, and any proxy in front of the server.'];
    throw new HoldpointError({
      type: 'about:blank',
      title,
      status,
      code: 'UNEXPECTED_RESPONSE',
      detail: `The server answered ${status}, and not as Holdpoint does.`,
      hints,
    });
  }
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
