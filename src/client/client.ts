import type {
  EventDocument,
  PipelineSummary,
  ProblemDocument,
  ReplyBody,
  RequestDocument,
  RunDocument,
  RunStatus,
} from '../format/documents.ts';
import type { JsonObject } from '../format/json.ts';
import { AS_HEADER } from '../format/local.ts';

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

/** The server refused. `problem.code` says why. */
export class HoldpointError extends Error {
  override readonly name = 'HoldpointError';
  readonly problem: ProblemDocument;

  constructor(problem: ProblemDocument) {
    super(problem.detail);
    this.problem = problem;
  }
}

interface Exchange {
  readonly query?: object;
  readonly body?: object;
  readonly idempotencyKey?: string;
  readonly signal?: AbortSignal;
}

export class Client {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  async pipelines(): Promise<PipelineSummary[]> {
    return (await this.#exchange<{ pipelines: PipelineSummary[] }>(['pipelines'])).pipelines;
  }

  start(pipeline: string, input: JsonObject = {}, { wait, idempotencyKey }: SendOptions = {}): Promise<RunDocument> {
    return this.#exchange(['pipelines', pipeline, 'runs'], { query: { wait }, body: { input }, idempotencyKey });
  }

  get(runId: string, { signal, ...query }: WatchOptions = {}): Promise<RunDocument> {
    return this.#exchange(['runs', runId], { query, signal });
  }

  runs(
    query: PageOptions & { pipeline?: string; status?: RunStatus } = {},
  ): Promise<{ runs: RunDocument[]; cursor: string | null }> {
    return this.#exchange(['runs'], { query });
  }

  events(runId: string, { signal, ...query }: WatchOptions = {}): Promise<{ events: EventDocument[]; cursor: number }> {
    return this.#exchange(['runs', runId, 'events'], { query, signal });
  }

  cancel(runId: string): Promise<RunDocument> {
    return this.#exchange(['runs', runId, 'cancel'], { body: {} });
  }

  requests(query: PageOptions = {}): Promise<{ requests: RequestDocument[]; cursor: string | null }> {
    return this.#exchange(['requests'], { query });
  }

  request(requestId: string): Promise<RequestDocument> {
    return this.#exchange(['requests', requestId]);
  }

  reply(requestId: string, body: ReplyBody, { wait, idempotencyKey }: SendOptions = {}): Promise<RunDocument> {
    return this.#exchange(['requests', requestId, 'reply'], { query: { wait }, body, idempotencyKey });
  }

  async #exchange<T>(path: readonly string[], { query = {}, body, idempotencyKey, signal }: Exchange = {}): Promise<T> {
    const { url, token, as, fetch: send = fetch } = this.#options;
    const search = new URLSearchParams(present(query)).toString();
    const headers = present({
      authorization: token && `Bearer ${token}`,
      [AS_HEADER]: as,
      'idempotency-key': idempotencyKey,
      'content-type': body && 'application/json',
    });
    const target = `${url.replace(/\/+$/, '')}/v1/${path.map(encodeURIComponent).join('/')}${search && `?${search}`}`;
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

function present(record: object): [string, string][] {
  return Object.entries(record).flatMap(([name, value]) =>
    value === undefined || value === '' ? [] : [[name, String(value)]],
  );
}
