import { Download as Arrow } from 'lucide';
import type { VNode } from 'preact';
import { Icon } from '../parts/icon.tsx';
import type { Bytes } from './stored-bytes.ts';

const SAVING_MS = 60_000;

/** From bytes that were fetched, since a plain link would not carry who the tab acts as. */
export function save(bytes: Bytes, name: string): void {
  const href = URL.createObjectURL(new Blob([bytes], { type: 'application/octet-stream' }));
  Object.assign(document.createElement('a'), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), SAVING_MS);
}

export function Download({ bytes, name }: { bytes: Bytes; name: string }): VNode {
  return (
    <button type="button" class="quiet" onClick={() => save(bytes, name)}>
      <Icon of={Arrow} />
      Download
    </button>
  );
}
