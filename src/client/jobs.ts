import type { Beat, Claim, Job, JobResult } from '../format/api/jobs.ts';
import { documentIn, refusalOf } from './answers.ts';
import { type Connection, sendOver } from './connection.ts';
import { HoldpointError } from './error.ts';

/** Time for an answer, beyond what the server was asked to wait. */
const ANSWER_MS = 15_000;
const BLOB_MS = 10 * 60_000;

interface Exchange {
  readonly method: string;
  readonly body?: string | Uint8Array;
  readonly withinMs: number;
  readonly signal: AbortSignal;
}

/** A runner's side of the routes in `format/api/jobs.ts`. */
export class JobClient {
  readonly #connection: Connection;

  constructor(connection: Connection) {
    this.#connection = connection;
  }

  async claim(claim: Claim, waitSeconds: number, signal: AbortSignal): Promise<Job | null> {
    return (
      await this.#post<{ job: Job | null }>(`claim?wait=${waitSeconds}`, 'job', claim, signal, waitSeconds * 1000)
    ).job;
  }

  beat(jobId: string, beat: Beat, signal: AbortSignal): Promise<{ wanted: boolean }> {
    return this.#post(`${pathOf(jobId)}/beat`, 'wanted', beat, signal);
  }

  finish(jobId: string, result: JobResult, signal: AbortSignal): Promise<{ wanted: boolean }> {
    return this.#post(`${pathOf(jobId)}/result`, 'wanted', result, signal, 60_000);
  }

  async sweep(runs: readonly string[], signal: AbortSignal): Promise<string[]> {
    return (await this.#post<{ remove: string[] }>('sweep', 'remove', { runs }, signal)).remove;
  }

  async upload(jobId: string, hash: string, body: Uint8Array, signal: AbortSignal): Promise<void> {
    const exchange = { method: 'PUT', body, withinMs: BLOB_MS, signal };
    await this.#send(`${pathOf(jobId)}/blobs/${hash}`, exchange, (response) => documentIn(response, undefined));
  }

  async download(jobId: string, hash: string, signal: AbortSignal): Promise<Uint8Array | undefined> {
    try {
      return await this.#send(`${pathOf(jobId)}/blobs/${hash}`, { method: 'GET', withinMs: BLOB_MS, signal }, bytesIn);
    } catch (error) {
      const problem = error instanceof HoldpointError ? error.problem : undefined;
      if (problem?.status === 404 && problem.code !== 'UNEXPECTED_RESPONSE') return undefined;
      throw error;
    }
  }

  #post<T>(path: string, key: NoInfer<keyof T>, body: object, signal: AbortSignal, extraMs = 0): Promise<T> {
    const exchange = { method: 'POST', body: JSON.stringify(body), withinMs: ANSWER_MS + extraMs, signal };
    return this.#send(path, exchange, (response) => documentIn<T>(response, key));
  }

  async #send<T>(path: string, exchange: Exchange, read: (response: Response) => Promise<T>): Promise<T> {
    const { method, body, withinMs, signal } = exchange;
    const headers = {
      'content-type': body && (typeof body === 'string' ? 'application/json' : 'application/octet-stream'),
    };
    // Not `AbortSignal.any`, which under Node 20 leaks on a signal that lives as long as the process.
    const ending = new AbortController();
    const abort = (): void => ending.abort();
    signal.throwIfAborted();
    signal.addEventListener('abort', abort);
    const timer = setTimeout(abort, withinMs);
    try {
      const message = { method, headers, body, signal: ending.signal };
      const response = await sendOver(this.#connection, `/v1/runner/${path}`, message);
      if (!response.ok) throw await refusalOf(response);
      return await read(response);
    } finally {
      clearTimeout(timer);
      signal.removeEventListener('abort', abort);
    }
  }
}

const pathOf = (jobId: string): string => `jobs/${encodeURIComponent(jobId)}`;

const bytesIn = async (response: Response): Promise<Uint8Array> => new Uint8Array(await response.arrayBuffer());
