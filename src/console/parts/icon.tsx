import type { IconNode } from 'lucide';
import { h, type VNode } from 'preact';

export function Icon({ of }: { of: IconNode }): VNode {
  return (
    <svg class="icon" viewBox="0 0 24 24" aria-hidden="true">
      {of.map(([tag, attributes]) => h(tag as string, attributes))}
    </svg>
  );
}

interface IconButtonProps {
  readonly icon: IconNode;
  readonly label: string;
  /** The tooltip, where it is not the label. */
  readonly title?: string;
  readonly disabled?: boolean;
  readonly onClick: () => void;
}

export function IconButton({ icon, label, title = label, disabled, onClick }: IconButtonProps): VNode {
  return (
    <button type="button" class="quiet" aria-label={label} title={title} disabled={disabled} onClick={onClick}>
      <Icon of={icon} />
    </button>
  );
}
