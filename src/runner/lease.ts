import { setTimeout as sleep } from 'node:timers/promises';
import { HoldpointError } from '../client/error.ts';
import type { JobClient } from '../client/jobs.ts';
import { retried } from '../client/retry.ts';
import type { Job, JobResult } from '../format/api/jobs.ts';
import type { JobContext } from './context.ts';
import { failureOf } from './failure.ts';
import { performJob } from './tasks.ts';
import { UnsentOutput } from './unsent-output.ts';

const BEAT_MS = 1_000;

export interface Holder extends Pick<JobContext, 'workDir' | 'mounts'> {
  readonly client: JobClient;
  readonly stopping: AbortSignal;
}

/** Does a job for as long as its lease is held, and says in a few words how it ended. */
export async function holdJob(job: Job, { client, stopping, ...place }: Holder): Promise<string> {
  const ending = new AbortController();
  const { signal } = ending;
  const end = (why: string): void => ending.abort(new Error(why));
  const onStop = (): void => end('the runner is stopping');
  stopping.addEventListener('abort', onStop);
  if (stopping.aborted) onStop();
  // Counted from the server's answer, so the server has given up first.
  const lapse = setTimeout(() => end('its lease has lapsed'), job.leaseMs);
  const insist = <T>(call: () => Promise<T>): Promise<T> => retried(Number.POSITIVE_INFINITY, signal, call);

  const unsent = new UnsentOutput();
  const beat = async (): Promise<void> => {
    const piece = unsent.next();
    const { wanted } = await client.beat(job.id, piece.output ? piece : {}, signal);
    if (!wanted) return end('it is no longer wanted');
    if (!signal.aborted) lapse.refresh();
    unsent.dropUpTo(piece.offset + piece.output.length);
  };
  const beating = (async () => {
    while (!signal.aborted) {
      await sleep(Math.min(BEAT_MS, job.leaseMs / 4), undefined, { signal })
        .then(beat)
        .catch(() => undefined);
    }
  })();
  const finish = async (result: JobResult): Promise<string> => {
    await insist(() => client.finish(job.id, result, signal));
    return result.failure ? `failed with ${result.failure.code}` : 'done';
  };

  try {
    const result = await performJob({
      ...place,
      job,
      signal,
      write: (text) => unsent.add(text),
      upload: (hash, bytes) => insist(() => client.upload(job.id, hash, bytes, signal)),
      download: (hash) => insist(() => client.download(job.id, hash, signal)),
    });
    while (!unsent.isEmpty) await insist(beat);
    return await finish(result).catch((error) => {
      // Left to lapse, a job whose result is refused would be done again and again.
      if (error instanceof HoldpointError) return finish({ failure: failureOf(error) });
      throw error;
    });
  } catch (error) {
    return `dropped: ${((signal.reason ?? error) as Error).message}`;
  } finally {
    end('it has ended');
    clearTimeout(lapse);
    stopping.removeEventListener('abort', onStop);
    await beating;
  }
}
