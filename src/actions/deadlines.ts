interface Cohort {
  readonly timer: ReturnType<typeof setTimeout>;
  readonly waiting: Set<() => void>;
}

/** The timeouts of an object's calls. Those that one commit sets off share a timer, which is costly under workerd. */
export class Deadlines {
  readonly #byTime = new Map<number, Cohort>();

  /** Calls back after the delay, unless the function that it gives is called first. */
  add(delayMs: number, expire: () => void): () => void {
    const at = Date.now() + delayMs;
    const cohort = this.#byTime.get(at) ?? this.#begin(at, delayMs);
    cohort.waiting.add(expire);
    return () => {
      if (!cohort.waiting.delete(expire) || cohort.waiting.size > 0) return;
      clearTimeout(cohort.timer);
      if (this.#byTime.get(at) === cohort) this.#byTime.delete(at);
    };
  }

  #begin(at: number, delayMs: number): Cohort {
    const waiting = new Set<() => void>();
    const timer = setTimeout(() => {
      this.#byTime.delete(at);
      for (const expire of waiting) expire();
    }, delayMs);
    const cohort = { timer, waiting };
    this.#byTime.set(at, cohort);
    return cohort;
  }
}
