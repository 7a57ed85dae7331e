import { refusalOf } from '../../client/answers.ts';
import { HoldpointError } from '../../client/error.ts';
import type { ProblemDocument } from '../../format/api/documents.ts';
import { CONSOLE_HEADER } from '../../format/api/session.ts';
import { AS_HEADER } from '../../format/local.ts';

export type Query = Readonly<Record<string, string | number | undefined>>;

interface Exchange {
  readonly query?: Query;
  readonly body?: object;
  readonly idempotencyKey?: string;
  readonly signal?: AbortSignal;
}

const ACTING_AS = 'holdpoint-as';

/** Under `dev`. Kept for each tab, so that two tabs can be two people. */
export const actingAs = (): string | null => sessionStorage.getItem(ACTING_AS);

export function actAs(name: string | null): void {
  if (name === null) sessionStorage.removeItem(ACTING_AS);
  else sessionStorage.setItem(ACTING_AS, name);
}

/** Hears that the server no longer knows the caller. */
export const signedOut = new EventTarget();

export function searchOf(query: Query = {}): string {
  const pairs = Object.entries(query).flatMap(([name, value]) => ((value ?? '') === '' ? [] : [[name, String(value)]]));
  return pairs.length > 0 ? `?${new URLSearchParams(pairs)}` : '';
}

function apiUrl(path: readonly string[], query?: Query): string {
  return `/v1/${path.map(encodeURIComponent).join('/')}${searchOf(query)}`;
}

/** Throws unless the response is a success. */
export async function call(method: string, path: readonly string[], exchange: Exchange = {}): Promise<Response> {
  const { query, body, idempotencyKey, signal } = exchange;
  const as = actingAs();
  const response = await fetch(apiUrl(path, query), {
    method,
    signal,
    body: body && JSON.stringify(body),
    headers: {
      [CONSOLE_HEADER]: '1',
      ...(as !== null && { [AS_HEADER]: as }),
      ...(body && { 'content-type': 'application/json' }),
      ...(idempotencyKey && { 'idempotency-key': idempotencyKey }),
    },
  });
  if (response.ok) return response;
  if (response.status === 401 && path[0] !== 'session') signedOut.dispatchEvent(new Event('signed-out'));
  throw await refusalOf(response);
}

export async function get<T>(path: readonly string[], query?: Query, signal?: AbortSignal): Promise<T> {
  return (await call('GET', path, { query, signal })).json();
}

export async function post<T>(path: readonly string[], body: object = {}, exchange: Exchange = {}): Promise<T> {
  return (await call('POST', path, { ...exchange, body })).json();
}

/** Whether the same call may yet succeed, and may have been taken. */
export const isUnanswered = ({ status }: ProblemDocument): boolean => status === 0 || status >= 500;

export function problemOf(error: unknown): ProblemDocument {
  if (error instanceof HoldpointError) return error.problem;
  return {
    type: 'about:blank',
    title: 'No answer',
    status: 0,
    code: 'UNREACHABLE',
    detail: 'The server did not answer.',
    hints: ['Check the connection, and try again.'],
  };
}
