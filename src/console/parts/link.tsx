import type { ComponentChildren, VNode } from 'preact';

/** For an address from data. Anything but a web address stays text. */
export function OutsideLink({ to, children = to }: { to: string; children?: ComponentChildren }): VNode {
  if (!/^https?:\/\/\S+$/i.test(to)) return <>{children}</>;
  return (
    <a href={to} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}
