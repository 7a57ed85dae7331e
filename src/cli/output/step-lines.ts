import type { EventDocument } from '../../format/documents.ts';
import { isObject } from '../../format/json.ts';
import { timeSpan } from './text.ts';

const SLOW_STEP_MS = 3_000;
const TIMED_STEP_MS = 1_000;

/** Turns a run's events into progress: one line when a step ends, and one for its start only once it has proved slow. */
export class StepLines {
  readonly #print: (message: string, node: string) => void;
  readonly #running = new Map<string, { readonly since: string; readonly timer: NodeJS.Timeout }>();

  constructor(print: (message: string, node: string) => void) {
    this.#print = print;
  }

  take({ type, at, node, by, outcome, attempt, delayMs, error }: EventDocument): void {
    if (node === undefined) return;
    const say = (text: string): void => this.#print(`${node}: ${text}`, node);
    const running = this.#running.get(node);
    if (type === 'action.started' && running === undefined) {
      this.#running.set(node, { since: at, timer: setTimeout(() => say('running…'), SLOW_STEP_MS).unref() });
    } else if (type === 'action.retrying' && isObject(error)) {
      clearTimeout(running?.timer);
      // The message is left to the run's error, so that it is printed once.
      const cause = [error.code, error.status].filter(Boolean).join(' ');
      say(`attempt ${attempt} failed (${cause}), next in ${timeSpan(Number(delayMs))}`);
    } else if (type === 'node.finished') {
      clearTimeout(running?.timer);
      this.#running.delete(node);
      const tookMs = running ? Date.parse(at) - Date.parse(running.since) : 0;
      say(`${outcome}${by ? ` (${by})` : ''}${tookMs >= TIMED_STEP_MS ? ` in ${timeSpan(tookMs)}` : ''}`);
    }
  }

  /** Nothing may follow a command's last line. */
  stop(): void {
    for (const { timer } of this.#running.values()) clearTimeout(timer);
  }
}
