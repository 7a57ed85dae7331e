import { spawn } from 'node:child_process';
import { dirname, join } from 'node:path';
import { type Isolator, LANG, SYSTEM_PATH, toolFolders } from './isolation.ts';
import { watchdog } from './watchdog.ts';

export const none: Isolator = {
  hint: 'The runner needs /bin/sh.',
  ioPath: (scratch) => join(scratch, 'io'),
  start({ args, env, tree, scratch, mounts }) {
    const PATH = [...toolFolders(mounts), dirname(process.execPath), ...SYSTEM_PATH].join(':');
    const child = spawn('/bin/sh', args, {
      cwd: tree,
      env: { PATH, HOME: join(scratch, 'home'), TMPDIR: join(scratch, 'tmp'), LANG, ...env },
      detached: true,
    });
    return { child, kill: child.pid ? watchdog('kill -s KILL -- "-$1"', String(child.pid), {}) : async () => {} };
  },
};
