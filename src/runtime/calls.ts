import type { RunEvent } from '../engine/events.ts';
import type { Host } from './host.ts';
import { type CallEffect, callKey } from './writer.ts';

interface Flight {
  readonly lease: number;
  readonly controller: AbortController;
  landed: boolean;
}

/** The calls that this instance is making. A row in `effects` that is not here was lost with an earlier instance. */
export class Calls {
  readonly #host: Host;
  readonly #deliver: (run: number, event: RunEvent) => Promise<void>;
  readonly #flights = new Map<string, Flight>();
  #onIdle: (() => void)[] = [];

  constructor(host: Host, deliver: (run: number, event: RunEvent) => Promise<void>) {
    this.#host = host;
    this.#deliver = deliver;
  }

  get busy(): boolean {
    return this.#flights.size > 0;
  }

  holds(run: number, visit: number, lease: number): boolean {
    return this.#flights.get(callKey(run, visit))?.lease === lease;
  }

  /** Stops the call that was under this key, and makes the new one if there is one. */
  update(key: string, effect: CallEffect | undefined): void {
    const earlier = this.#flights.get(key);
    if (earlier?.landed === false) earlier.controller.abort();
    if (effect === undefined) return;
    const flight = { lease: effect.lease, controller: new AbortController(), landed: false };
    this.#flights.set(key, flight);
    this.#host.hold(this.#fly(key, flight, effect));
  }

  async #fly(key: string, flight: Flight, { run, visit, lease, call }: CallEffect): Promise<void> {
    try {
      const result = await this.#host.perform(call, flight.controller.signal);
      flight.landed = true;
      await this.#deliver(run, { type: 'result', visit, lease, result });
    } finally {
      if (this.#flights.get(key) === flight) this.#flights.delete(key);
      if (!this.busy) for (const resolve of this.#onIdle.splice(0)) resolve();
    }
  }

  idle(): Promise<void> {
    return this.busy ? new Promise((resolve) => this.#onIdle.push(resolve)) : Promise.resolve();
  }
}
