import { distinctiveSecrets, type Vault } from '../../actions/secrets.ts';
import type { Cell } from '../../engine/cells.ts';
import type { StoredRun } from '../store/stored-run.ts';

/** The names of the secrets that the run's jobs have had. The engine never reads it. */
const HANDED = 'handed' as Cell<readonly string[]>;

/**
 * Notes a job's secrets, and adds those of the run's earlier jobs. A command may have left one in an ignored file, and
 * only the runner can keep it out of a later job's log, diff and artifacts.
 */
export function withEarlierSecrets(run: StoredRun, own: readonly string[], vault: Vault): string[] {
  const earlier = run.get(HANDED) ?? [];
  const distinctive = distinctiveSecrets(vault);
  const all = [...vault.secrets].filter(
    ([name, value]) => distinctive.includes(value) && (earlier.includes(name) || own.includes(value)),
  );
  const fresh = all.map(([name]) => name).filter((name) => !earlier.includes(name));
  if (fresh.length > 0) run.save({ head: run.head, writes: new Map([[HANDED, [...earlier, ...fresh]]]) });
  return [...new Set([...own, ...all.map(([, value]) => value)])];
}
