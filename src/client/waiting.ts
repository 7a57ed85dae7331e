import type { EndedStatus } from '../format/api/documents.ts';

/** Below the silence after which proxies commonly close a connection. */
export const POLL_SECONDS = 25;

/** Stated again, and held to the format by its type, since an import would bring Valibot into the library. */
const ENDED: Record<EndedStatus, true> = { completed: true, rejected: true, failed: true, cancelled: true };

export function hasEnded(status: string): boolean {
  return Object.hasOwn(ENDED, status);
}
