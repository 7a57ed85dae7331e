import { execFileSync } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { errorCodeOf } from '../failure.ts';

/** A process id with the process's start time, as ids are used again. */
export interface ProcessIdentity {
  readonly pid: number;
  readonly started: string;
}

/** Undefined if there is no such process, or it has exited and only waits to be collected. */
function startOf(pid: number): string | undefined {
  try {
    if (process.platform === 'linux') {
      const fields = readFileSync(`/proc/${pid}/stat`, 'utf8')
        .replace(/^.*\) /s, '')
        .split(' ');
      return fields[0] === 'Z'
        ? undefined
        : `${readFileSync('/proc/sys/kernel/random/boot_id', 'utf8').trim()} ${fields[19]}`;
    }
    process.kill(pid, 0);
    if (process.platform === 'win32') return '';
    return execFileSync('ps', ['-o', 'lstart=', '-p', String(pid)], {
      encoding: 'utf8',
      env: { PATH: process.env.PATH, TZ: 'UTC' },
    }).trim();
  } catch (error) {
    return errorCodeOf(error) === 'EPERM' ? '' : undefined;
  }
}

export function identify(pid: number): ProcessIdentity {
  return { pid, started: startOf(pid) ?? 'gone' };
}

export function isAlive(identity: ProcessIdentity | undefined): identity is ProcessIdentity {
  return identity !== undefined && startOf(identity.pid) === identity.started;
}

export function kill(identity: ProcessIdentity | undefined): void {
  try {
    if (isAlive(identity)) process.kill(identity.pid, 'SIGKILL');
  } catch (error) {
    if (errorCodeOf(error) !== 'ESRCH') throw error;
  }
}
