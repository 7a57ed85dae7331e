/** Keeps the last bytes of a text that may be endless. */
export class Tail {
  readonly #maxBytes: number;
  #chunks: Buffer[] = [];
  #held = 0;
  #total = 0;

  constructor(maxBytes: number) {
    this.#maxBytes = maxBytes;
  }

  get isCut(): boolean {
    return this.#total > this.#maxBytes;
  }

  add(text: string): void {
    const chunk = Buffer.from(text);
    this.#chunks.push(chunk);
    this.#held += chunk.length;
    this.#total += chunk.length;
    if (this.#held <= 2 * this.#maxBytes) return;
    this.#chunks = [Buffer.concat(this.#chunks).subarray(-this.#maxBytes)];
    this.#held = this.#maxBytes;
  }

  /** At most `maxBytes`, with a first line that says so if the start is missing. */
  bytes(): Buffer {
    const all = Buffer.concat(this.#chunks);
    if (!this.isCut) return all;
    let from = all.length - this.#maxBytes + START_CUT.length;
    while (((all[from] ?? 0) & 0xc0) === 0x80) from++;
    return Buffer.concat([Buffer.from(START_CUT), all.subarray(from)]);
  }
}

const START_CUT = '[earlier output is left out]\n';
const END_CUT = '\n[the rest is left out]\n';

export const jsonBytes = (value: unknown): number => Buffer.byteLength(JSON.stringify(value));

/** The start or the end of a text, so that it fits as JSON, where a control character takes six bytes. */
export function fitted(text: string, maxBytes: number, keep: 'start' | 'end'): string {
  let [chars, kept] = [text.length, text];
  for (let bytes = jsonBytes(kept); bytes > maxBytes; bytes = jsonBytes(kept)) {
    chars = Math.floor(chars * Math.min(0.99, maxBytes / bytes));
    kept =
      keep === 'start'
        ? text.slice(0, chars).replace(/[\ud800-\udbff]$/, '') + END_CUT
        : START_CUT + text.slice(text.length - chars).replace(/^[\udc00-\udfff]/, '');
  }
  return kept;
}
