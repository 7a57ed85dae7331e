import type { IconNode } from 'lucide';
import { h, type VNode } from 'preact';

export function Icon({ of }: { of: IconNode }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      {of.map(([tag, attributes]) => h(tag as string, attributes))}
    </svg>
  );
}
