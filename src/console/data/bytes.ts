import { call } from './api.ts';

/** A browser may begin to read a download only later. */
const SAVING_MS = 60_000;

export type Bytes = Uint8Array<ArrayBuffer>;

export async function storedBytes(runId: string, hash: string, signal?: AbortSignal): Promise<Bytes> {
  const response = await call('GET', ['runs', runId, 'evidence', hash], { signal });
  return new Uint8Array(await response.arrayBuffer());
}

/** From what was fetched, since a plain link would not carry who the tab acts as. */
export function save(content: Bytes | string, name: string): void {
  const href = URL.createObjectURL(new Blob([content], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

export function size(bytes: number): string {
  if (bytes < 1024) return `${bytes} B`;
  return bytes < 2 ** 20 ? `${(bytes / 1024).toFixed(1)} KiB` : `${(bytes / 2 ** 20).toFixed(1)} MiB`;
}
