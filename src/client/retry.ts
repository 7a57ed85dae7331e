import { HoldpointError } from './error.ts';

/** A server that has never answered is more likely a wrong URL than a restart. */
export const FIRST_ATTEMPTS = 3;
/** About five minutes of pauses. */
export const LATER_ATTEMPTS = 64;

const FIRST_PAUSE_MS = 100;
const LONGEST_PAUSE_MS = 5_000;

/** Makes a call that is safe to repeat until the server has answered it. */
export async function retried<T>(
  attempts: number,
  signal: AbortSignal | undefined,
  call: () => Promise<T>,
): Promise<T> {
  for (let attempt = 1; ; attempt++) {
    signal?.throwIfAborted();
    try {
      return await call();
    } catch (error) {
      signal?.throwIfAborted();
      if (attempt >= attempts || !mayPass(error)) throw error;
    }
    let timer: ReturnType<typeof setTimeout> | undefined;
    const pause = new Promise((resolve) => {
      timer = setTimeout(resolve, Math.min(FIRST_PAUSE_MS * 2 ** (attempt - 1), LONGEST_PAUSE_MS));
    });
    await unlessAborted(pause, signal).finally(() => clearTimeout(timer));
  }
}

/** A lost connection, a store that is out of reach, or a proxy whose server is. */
function mayPass(error: unknown): boolean {
  if (!(error instanceof HoldpointError)) return true;
  const { code, status } = error.problem;
  return code === 'UNAVAILABLE' || (code === 'UNEXPECTED_RESPONSE' && (status >= 500 || status === 429));
}

export function unlessAborted<T>(work: Promise<T>, signal: AbortSignal | undefined): Promise<T> {
  return new Promise((resolve, reject) => {
    const abort = (): void => reject(signal?.reason);
    if (signal?.aborted) abort();
    signal?.addEventListener('abort', abort, { once: true });
    work.then(resolve, reject).finally(() => signal?.removeEventListener('abort', abort));
  });
}
