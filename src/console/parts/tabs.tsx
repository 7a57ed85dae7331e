import type { VNode } from 'preact';

interface Tab {
  readonly label: string;
  readonly to: string;
  readonly current: boolean;
}

/** Links, so that each view has an address. */
export function Tabs({ label, of }: { label: string; of: readonly Tab[] }): VNode {
  return (
    <nav class="tabs" aria-label={label}>
      {of.map((tab) => (
        <a key={tab.label} href={tab.to} aria-current={tab.current ? 'page' : undefined}>
          {tab.label}
        </a>
      ))}
    </nav>
  );
}
