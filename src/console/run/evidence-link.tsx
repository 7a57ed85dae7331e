import { Paperclip } from 'lucide';
import type { VNode } from 'preact';
import type { Evidence } from '../../format/sandbox.ts';
import { save, size, storedBytes } from '../data/bytes.ts';
import { useAction } from '../data/use-action.ts';
import { Icon } from '../parts/icon.tsx';
import { Problem } from '../parts/problem.tsx';

export function EvidenceLink({ runId, of: { name, hash, bytes } }: { runId: string; of: Evidence }): VNode {
  const action = useAction();
  const download = async (): Promise<void> => save(await storedBytes(runId, hash), name);
  return (
    <>
      <button type="button" class="run-fold run-evidence" title="Download" onClick={() => action.run(hash, download)}>
        <Icon of={Paperclip} /> <span class="clip">{name}</span> <span class="soft">{size(bytes)}</span>
      </button>
      <Problem of={action.problem} />
    </>
  );
}
