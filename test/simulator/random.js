/** All of a world's chance comes from here, so its seed decides everything. The generator is SplitMix32. */
export class Random {
  #state;

  constructor(seed) {
    // Hashed, or the sequences of two seeds would overlap.
    this.#state = seed;
    this.#state = this.below(2 ** 32);
  }

  fraction() {
    this.#state = (this.#state + 0x9e3779b9) | 0;
    let bits = Math.imul(this.#state ^ (this.#state >>> 16), 0x21f0aaad);
    bits = Math.imul(bits ^ (bits >>> 15), 0x735a2d97);
    return ((bits ^ (bits >>> 15)) >>> 0) / 2 ** 32;
  }

  below(bound) {
    return Math.floor(this.fraction() * bound);
  }

  chance(probability) {
    return this.fraction() < probability;
  }

  pick(items) {
    return items[this.below(items.length)];
  }
}
