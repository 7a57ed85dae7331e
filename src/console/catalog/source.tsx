import type { VNode } from 'preact';
import { useState } from 'preact/hooks';
import type { FileReading } from './read-file.ts';

const FIRST_LINES = 1_500;

export function Source({ lines }: Pick<FileReading, 'lines'>): VNode {
  const [shown, setShown] = useState(FIRST_LINES);
  return (
    // biome-ignore lint/a11y/noNoninteractiveTabindex: a keyboard must be able to scroll it.
    <section class="catalog-source" aria-label="Source" tabIndex={0}>
      <pre>
        {lines.slice(0, shown).map((tokens, number) => (
          <span key={number} class="catalog-line">
            {tokens.map(({ text, kind }, index) =>
              kind ? (
                <span key={index} class={`catalog-${kind}`}>
                  {text}
                </span>
              ) : (
                text
              ),
            )}
            {'\n'}
          </span>
        ))}
      </pre>
      {lines.length > shown && (
        <button type="button" class="quiet" onClick={() => setShown(shown * 3)}>
          Show more: {lines.length - shown} lines are left
        </button>
      )}
    </section>
  );
}
