import type { Beat, Claim, Job, JobResult } from '../format/jobs.ts';
import { AS_HEADER } from '../format/local.ts';
import type { ClientOptions } from './client.ts';
import { HoldpointError, refusalOf } from './error.ts';

/** Time for an answer, beyond what the server was asked to wait. */
const ANSWER_MS = 15_000;
const BLOB_MS = 10 * 60_000;

interface Exchange {
  readonly method: string;
  readonly body?: string | Uint8Array;
  readonly withinMs: number;
  readonly signal: AbortSignal;
}

/** A runner's side of the routes in `format/jobs.ts`. */
export class JobClient {
  readonly #options: ClientOptions;

  constructor(options: ClientOptions) {
    this.#options = options;
  }

  async claim(claim: Claim, waitSeconds: number, signal: AbortSignal): Promise<Job | null> {
    return (await this.#post<{ job: Job | null }>(`claim?wait=${waitSeconds}`, claim, signal, waitSeconds * 1000)).job;
  }

  beat(jobId: string, beat: Beat, signal: AbortSignal): Promise<{ wanted: boolean }> {
    return this.#post(`${pathOf(jobId)}/beat`, beat, signal);
  }

  finish(jobId: string, result: JobResult, signal: AbortSignal): Promise<{ wanted: boolean }> {
    return this.#post(`${pathOf(jobId)}/result`, result, signal, 60_000);
  }

  async sweep(runs: readonly string[], signal: AbortSignal): Promise<string[]> {
    return (await this.#post<{ remove: string[] }>('sweep', { runs }, signal)).remove;
  }

  async upload(jobId: string, hash: string, body: Uint8Array, signal: AbortSignal): Promise<void> {
    await this.#send(`${pathOf(jobId)}/blobs/${hash}`, { method: 'PUT', body, withinMs: BLOB_MS, signal });
  }

  async download(jobId: string, hash: string, signal: AbortSignal): Promise<Uint8Array | undefined> {
    try {
      return await this.#send(`${pathOf(jobId)}/blobs/${hash}`, { method: 'GET', withinMs: BLOB_MS, signal });
    } catch (error) {
      const problem = error instanceof HoldpointError ? error.problem : undefined;
      if (problem?.status === 404 && problem.code !== 'UNEXPECTED_RESPONSE') return undefined;
      throw error;
    }
  }

  async #post<T>(path: string, body: object, signal: AbortSignal, extraMs = 0): Promise<T> {
    const exchange = { method: 'POST', body: JSON.stringify(body), withinMs: ANSWER_MS + extraMs, signal };
    return JSON.parse(new TextDecoder().decode(await this.#send(path, exchange))) as T;
  }

  async #send(path: string, { method, body, withinMs, signal }: Exchange): Promise<Uint8Array> {
    const { url, token, as, fetch: send = fetch } = this.#options;
    const headers = {
      ...(token && { authorization: `Bearer ${token}` }),
      ...(as && { [AS_HEADER]: as }),
      ...(body && { 'content-type': typeof body === 'string' ? 'application/json' : 'application/octet-stream' }),
    };
    // Not `AbortSignal.any`, which under Node 20 leaks on a signal that lives as long as the process.
    const ending = new AbortController();
    const abort = (): void => ending.abort();
    signal.throwIfAborted();
    signal.addEventListener('abort', abort);
    const timer = setTimeout(abort, withinMs);
    try {
      const init = { method, headers, body, signal: ending.signal, redirect: 'manual' } as RequestInit;
      const response = await send(`${url.replace(/\/+$/, '')}/v1/runner/${path}`, init);
      const isJson = response.headers.get('content-type')?.startsWith('application/json');
      if (!response.ok || (method !== 'GET' && !isJson)) throw await refusalOf(response);
      return new Uint8Array(await response.arrayBuffer());
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }
}

const pathOf = (jobId: string): string => `jobs/${encodeURIComponent(jobId)}`;
