import { spawn } from 'node:child_process';

/**
 * Runs a script when the returned function is called, or when the runner dies: even kill -9 closes the pipe that the
 * watchdog waits on.
 */
export function watchdog(script: string, argument: string, env: NodeJS.ProcessEnv): () => Promise<void> {
  const child = spawn('/bin/sh', ['-c', `read -r _; ${script}`, 'watchdog', argument], {
    env,
    stdio: ['pipe', 'ignore', 'ignore'],
    detached: true,
  });
  const ended = new Promise<void>((resolve) => child.on('exit', () => resolve()).on('error', () => resolve()));
  child.stdin.on('error', () => undefined);
  return () => {
    child.stdin.end();
    return ended;
  };
}
