export const EPOCH = Date.UTC(2030, 0, 1);
/** Ends a world that spins without its time moving. */
const MOST_EVENTS = 300_000;

const isBefore = (a, b) => a.at < b.at || (a.at === b.at && a.order < b.order);

/** Time as a heap of events. It jumps to the next, and lets every promise settle between two. */
export class Clock {
  now = EPOCH;
  #heap = [];
  #order = 0;

  /** Gives a function that cancels it. */
  after(delayMs, callback) {
    const event = { at: this.now + Math.max(0, delayMs), order: this.#order++, callback };
    const heap = this.#heap;
    let at = heap.length;
    for (; at > 0 && isBefore(event, heap[(at - 1) >> 1]); at = (at - 1) >> 1) heap[at] = heap[(at - 1) >> 1];
    heap[at] = event;
    return () => {
      event.callback = undefined;
    };
  }

  sleep(delayMs) {
    return new Promise((resolve) => this.after(delayMs, resolve));
  }

  /** Moves on until the work is done, and says whether that was in time. */
  async finish(work, withinMs) {
    const deadline = this.now + withinMs;
    let isDone = false;
    const done = () => {
      isDone = true;
    };
    work.then(done, done);
    for (let count = 0; count < MOST_EVENTS; count++) {
      await new Promise(setImmediate);
      if (isDone) return work.then(() => true);
      while (this.#heap.length > 0 && this.#heap[0].callback === undefined) this.#take();
      if (this.#heap.length === 0 || this.#heap[0].at > deadline) break;
      const { at, callback } = this.#take();
      this.now = at;
      callback();
    }
    return false;
  }

  #take() {
    const heap = this.#heap;
    const [first, last] = [heap[0], heap.pop()];
    let at = 0;
    for (let child = 1; child < heap.length; child = 2 * at + 1) {
      if (child + 1 < heap.length && isBefore(heap[child + 1], heap[child])) child++;
      if (!isBefore(heap[child], last)) break;
      heap[at] = heap[child];
      at = child;
    }
    if (heap.length > 0) heap[at] = last;
    return first;
  }
}
