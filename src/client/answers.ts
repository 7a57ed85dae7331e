import type { ProblemDocument } from '../format/api/documents.ts';
import { HoldpointError } from './error.ts';

// Answers are not held to their schemas, which would bring Valibot into the library and refuse a newer server.

/** The document in a successful response. `key` is one that it always has, and tells it from another server's JSON. */
export async function documentIn<T>(response: Response, key: keyof T | undefined): Promise<T> {
  const document = await objectIn(response, 'application/json');
  if (document === undefined || (key !== undefined && !(key in document))) throw unexpected(response);
  return document as T;
}

/** What a response that is not the expected answer comes to. */
export async function refusalOf(response: Response): Promise<HoldpointError> {
  const problem = await objectIn(response, 'application/problem+json');
  const isOwn = problem !== undefined && 'code' in problem && 'hints' in problem;
  return isOwn ? new HoldpointError(problem as ProblemDocument) : unexpected(response);
}

export function hasType({ headers }: Response, type: string): boolean {
  return headers.get('content-type')?.startsWith(type) === true;
}

async function objectIn(response: Response, type: string): Promise<object | undefined> {
  if (!hasType(response, type)) {
    await response.body?.cancel();
    return undefined;
  }
  // A connection that is lost here is thrown as that, so that the call may be repeated.
  const text = await response.text();
  try {
    return Object(JSON.parse(text));
  } catch {
    return undefined;
  }
}

function unexpected({ status, statusText: title }: Response): HoldpointError {
  return new HoldpointError({
    type: 'about:blank',
    title,
    status,
    code: 'UNEXPECTED_RESPONSE',
    detail: `The server answered ${status}, and not as Holdpoint does.`,
    hints: ['Check the URL, and any proxy in front of the server.'],
  });
}
