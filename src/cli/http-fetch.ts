import { type IncomingMessage, request as plainRequest } from 'node:http';
import { buffer } from 'node:stream/consumers';
import { LIMITS } from '../format/limits.ts';

/** Well past the longest wait that the API offers. */
const SILENCE_MS = 2 * LIMITS.waitSeconds * 1000;

/**
 * As much of `fetch` as the client needs, with the body read in full and no redirect followed. Node 20's own
 * never settles if its first connection closes at once, which a runtime that is stopping does.
 */
export async function httpFetch(url: string, { method, headers, body, signal }: RequestInit): Promise<Response> {
  const request = /^https:/i.test(url) ? (await import('node:https')).request : plainRequest;
  const incoming = await new Promise<IncomingMessage>((resolve, reject) => {
    const options = {
      method,
      headers: { 'user-agent': 'holdpoint', ...Object.fromEntries(new Headers(headers)) },
      signal: signal ?? undefined,
      timeout: SILENCE_MS,
    };
    const outgoing = request(url, options, resolve);
    outgoing.on('timeout', () => outgoing.destroy(new Error('timed out')));
    outgoing.on('error', reject).end(body ?? undefined);
  });
  const bytes = await buffer(incoming);
  return new Response(bytes.length > 0 ? bytes : null, {
    status: incoming.statusCode,
    statusText: incoming.statusMessage,
    headers: { 'content-type': incoming.headers['content-type'] ?? '' },
  });
}
