import { ArrowLeft } from 'lucide';
import type { ComponentChildren, VNode } from 'preact';
import { Icon } from '../parts/icon.tsx';

interface SplitProps {
  readonly preview: ComponentChildren;
  /** Stands in for the preview. */
  readonly hint: string;
  /** The address with nothing chosen. */
  readonly back: string;
  readonly children: ComponentChildren;
}

/** A list beside a preview of what is chosen in it. With little room, it is one or the other. */
export function Split({ preview, hint, back, children }: SplitProps): VNode {
  return (
    <div class={preview ? 'bench-split chosen' : 'bench-split'}>
      <div class="bench-list">{children}</div>
      {/* biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it. */}
      <section class="bench-preview" aria-label="Preview" tabIndex={0}>
        <a class="bench-back" href={back}>
          <Icon of={ArrowLeft} /> Back to the list
        </a>
        {preview || <p class="bench-hint soft">{hint}</p>}
      </section>
    </div>
  );
}
