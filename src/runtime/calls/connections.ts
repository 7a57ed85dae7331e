/** Counts the calls that a partition makes itself, for actions and notifications together. */
export class Connections {
  #free: number;
  readonly #waiting: (() => void)[] = [];

  constructor(most: number) {
    this.#free = most;
  }

  get available(): boolean {
    return this.#free > 0;
  }

  /** Starts `work` at once if a connection is available, and otherwise in its turn. */
  async use<T>(work: () => Promise<T>): Promise<T> {
    if (this.available) this.#free--;
    else await new Promise<void>((resolve) => this.#waiting.push(resolve));
    try {
      return await work();
    } finally {
      const next = this.#waiting.shift();
      if (next) next();
      else this.#free++;
    }
  }
}
