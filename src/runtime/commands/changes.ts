import { err, ok } from '../../format/result.ts';
import { unavailable } from '../partitions.ts';
import type { Changes } from '../waiting/changes.ts';
import type { Commands } from './signatures.ts';

/** The commands by which callers wait for a change in any partition. */
export function changeCommands(changes: Changes) {
  return {
    async changes({ cursor, waitMs }) {
      const next = await changes.since(cursor, waitMs);
      return next === undefined ? err(unavailable()) : ok(next);
    },

    hearChange({ from }) {
      changes.hear(from);
      return ok(null);
    },

    armChanges() {
      changes.arm();
      return ok(null);
    },
  } satisfies Partial<Commands>;
}
