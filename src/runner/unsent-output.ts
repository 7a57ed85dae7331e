import { LIMITS } from '../format/limits.ts';

/** Fits a request even if every character is escaped. */
const BEAT_CHARS = 128 * 1024;

/** What a job has printed, and its beats have yet to take to the server. */
export class UnsentOutput {
  #text = '';
  #offset = 0;

  get isEmpty(): boolean {
    return this.#text === '';
  }

  add(text: string): void {
    this.#text += text.slice(0, Math.max(0, LIMITS.streamedChars - this.#offset - this.#text.length));
  }

  /** It never ends within a surrogate pair. */
  next(): { output: string; offset: number } {
    return { output: this.#text.slice(0, BEAT_CHARS).replace(/(?<=.)[\ud800-\udbff]$/s, ''), offset: this.#offset };
  }

  /** Two beats may overlap at the end, and the server drops what is repeated. */
  dropUpTo(offset: number): void {
    if (offset <= this.#offset) return;
    this.#text = this.#text.slice(offset - this.#offset);
    this.#offset = offset;
  }
}
