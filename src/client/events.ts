import type { EventDocument } from '../format/api/documents.ts';
import type { Client } from './client.ts';
import { FIRST_ATTEMPTS, LATER_ATTEMPTS, retried } from './retry.ts';
import { hasEnded, POLL_SECONDS } from './waiting.ts';

/** Long polls, and not the API's event stream: each resumes by its cursor, and no proxy holds one back. */
export async function* followEvents(
  client: Client,
  runId: string,
  after: number,
  signal: AbortSignal | undefined,
): AsyncGenerator<EventDocument, void, undefined> {
  // The first poll does not wait, so that a connection lost while waiting is known to have been a good one.
  for (let [attempts, wait] = [FIRST_ATTEMPTS, 0]; ; [attempts, wait] = [LATER_ATTEMPTS, POLL_SECONDS]) {
    const { events, cursor } = await retried(attempts, signal, () => client.events(runId, { after, wait, signal }));
    for (const event of events) {
      signal?.throwIfAborted();
      yield event;
      if (event.type.startsWith('run.') && hasEnded(event.type.slice('run.'.length))) return;
    }
    after = cursor;
    if (events.length > 0) continue;
    // The run's last event may lie before `after`.
    const { status, seq } = await retried(LATER_ATTEMPTS, signal, () => client.get(runId, { signal }));
    if (hasEnded(status) && seq <= after) return;
  }
}
