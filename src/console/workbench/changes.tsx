import { FileDiff } from 'lucide';
import type { VNode } from 'preact';
import type { RunDocument } from '../../format/api/documents.ts';
import { summarizeChanges } from '../../format/questions/changed-files.ts';
import { storedBytes } from '../data/bytes.ts';
import { useQuery } from '../data/use-query.ts';
import { Diff } from '../parts/diff.tsx';
import { Await } from '../parts/problem.tsx';
import { Empty } from '../parts/screen.tsx';
import { Download } from './download.tsx';

const MOST_NAMES = 200;

export function Changes({ run }: { run: RunDocument }): VNode {
  const snapshot = run.sandbox?.snapshot;
  if (snapshot === undefined || snapshot.changedFiles.length === 0) {
    return (
      <Empty icon={FileDiff} title={snapshot ? 'No file differs from the base' : 'No command has finished yet'}>
        What the run's commands change shows here.
      </Empty>
    );
  }
  const { title, lines } = summarizeChanges(run.id, snapshot, MOST_NAMES);
  if (snapshot.patch !== null) {
    return <Patch runId={run.id} hash={snapshot.patch} title={title.replace(/:$/, '')} base={snapshot.base} />;
  }
  return (
    <div class="bench-page stack">
      <h2>{title}</h2>
      <pre>{lines.join('\n')}</pre>
    </div>
  );
}

function Patch({ runId, hash, title, base }: Record<'runId' | 'hash' | 'title' | 'base', string>): VNode {
  const load = async (signal: AbortSignal) => {
    const bytes = await storedBytes(runId, hash, signal);
    return { bytes, text: new TextDecoder().decode(bytes) };
  };
  const patch = useQuery(load, [runId, hash], { live: false });
  return (
    <div class="bench-page stack">
      <div class="bench-title">
        <h2>
          {title}{' '}
          <span class="soft">
            from <code>{base.slice(0, 8)}</code>
          </span>
        </h2>
        {patch.data && <Download bytes={patch.data.bytes} name={`${runId}.diff`} />}
      </div>
      <Await loaded={patch}>{({ text }) => <Diff of={text} />}</Await>
    </div>
  );
}
