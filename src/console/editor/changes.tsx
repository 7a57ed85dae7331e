import { applyPatch, structuredPatch } from 'diff';
import type { VNode } from 'preact';
import { useMemo } from 'preact/hooks';
import { Diff } from '../parts/diff.tsx';
import type { Draft } from './draft.ts';
import type { Base } from './files.ts';

/** Finding a diff takes time by the square of its size. */
const MOST_CHANGED_LINES = 2_000;

const patchOf = (from: string, to: string, context: number) =>
  structuredPatch('', '', from, to, '', '', { context, maxEditLength: MOST_CHANGED_LINES });

export function Changes({ from, to }: { from: string; to: string }): VNode {
  const diff = useMemo(
    () =>
      patchOf(from, to, 3)
        ?.hunks.flatMap(({ oldStart, oldLines, newStart, newLines, lines }) => [
          `@@ -${oldStart},${oldLines} +${newStart},${newLines} @@`,
          ...lines,
        ])
        .join('\n'),
    [from, to],
  );
  if (diff) return <Diff of={diff} />;
  return <p class="soft">{diff === undefined ? 'There are too many changes to show.' : 'Nothing has changed.'}</p>;
}

/** A save was refused because the file is now `theirs`. Whichever way is taken, the next save is the user's to make. */
export function Conflict({ draft, theirs, onDone }: { draft: Draft; theirs: Base; onDone: () => void }): VNode {
  const mine = patchOf(draft.base.text, draft.text, 2);
  const merged = mine && draft.base.hash !== null && theirs.hash !== null && applyPatch(theirs.text, mine);
  const goOn = (text: string) => () => {
    const before = draft.text;
    draft.rebase(theirs, text === theirs.text ? before : text);
    // As an edit, so that a discarded draft can be had back.
    draft.edit(() => text);
    onDone();
  };
  return (
    <div class="stack">
      <h2>{theirs.hash === null ? 'The file has been deleted' : 'The file has changed meanwhile'}</h2>
      <p class="soft">
        Nothing was saved, and your draft is kept. This is what changed on disk.
        {!merged && theirs.hash !== null && ' It is too close to your changes to be combined with them.'}
      </p>
      <Changes from={draft.base.text} to={theirs.text} />
      <div class="inline">
        {merged && (
          <button type="button" class="primary" onClick={goOn(merged)}>
            Combine both
          </button>
        )}
        <button type="button" onClick={goOn(draft.text)}>
          Keep only mine
        </button>
        {theirs.hash !== null && (
          <button type="button" onClick={goOn(theirs.text)}>
            Take the file
          </button>
        )}
        <button type="button" class="quiet" onClick={onDone}>
          Decide later
        </button>
      </div>
    </div>
  );
}
