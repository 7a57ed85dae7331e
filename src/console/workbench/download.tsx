import { Download as Arrow } from 'lucide';
import type { VNode } from 'preact';
import { type Bytes, save } from '../data/bytes.ts';
import { Icon } from '../parts/icon.tsx';

export function Download({ bytes, name }: { bytes: Bytes; name: string }): VNode {
  return (
    <button type="button" class="quiet" onClick={() => save(bytes, name)}>
      <Icon of={Arrow} />
      Download
    </button>
  );
}
