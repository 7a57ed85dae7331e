import { useEffect, useState } from 'preact/hooks';
import { get } from './api.ts';

const WAIT_SECONDS = 25;
/** A busy deployment changes all the time, and a person reads no faster than this. */
export const PAUSE_MS = 700;
const LONGEST_RETRY_MS = 8_000;

const listeners = new Set<() => void>();

/** Has everything on the screen load again. */
export function refresh(): void {
  for (const listener of [...listeners]) listener();
}

export function onChange(listener: () => void): () => void {
  listeners.add(listener);
  return () => listeners.delete(listener);
}

export const pause = (ms: number): Promise<void> => new Promise((resolve) => setTimeout(resolve, ms));

async function poll(signal: AbortSignal, report: (connected: boolean) => void): Promise<void> {
  let cursor: string | undefined;
  for (let failures = 0; !signal.aborted; ) {
    try {
      const next = await get<{ cursor: string }>(['changes'], { cursor, wait: WAIT_SECONDS }, signal);
      // Also after the first answer, as something may have changed between a screen's load and it.
      if (next.cursor !== cursor) refresh();
      [cursor, failures] = [next.cursor, 0];
    } catch {
      [cursor, failures] = [undefined, failures + 1];
    }
    if (signal.aborted) return;
    // One failure is most often `dev` reloading.
    report(failures < 2);
    await pause(Math.min(PAUSE_MS * 2 ** Math.max(0, failures - 1), LONGEST_RETRY_MS));
  }
}

/** Keeps the tab's one long poll open while the tab can be seen. Gives whether the server answers it. */
export function useLiveConnection(): boolean {
  const [connected, setConnected] = useState(true);
  useEffect(() => {
    let polling: AbortController | undefined;
    const follow = (): void => {
      polling?.abort();
      polling = new AbortController();
      if (!document.hidden) void poll(polling.signal, setConnected);
    };
    document.addEventListener('visibilitychange', follow);
    follow();
    return () => {
      polling?.abort();
      document.removeEventListener('visibilitychange', follow);
    };
  }, []);
  return connected;
}
