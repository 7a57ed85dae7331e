import type { Host } from '../host.ts';
import type { Seat } from '../store/migrations.ts';
import { Bell } from './bell.ts';

const RETRY_MS = 1_000;
const MOST_ATTEMPTS = 30;

/**
 * Tells callers who wait at the first partition of a change in any. Another partition rings once, and then not until a
 * new cursor has been given out, so with nobody watching a commit costs nothing. Nothing is stored: a new instance is
 * ready to ring, and a new first partition has a new count, which reads as a change.
 */
export class Changes {
  readonly #host: Host;
  readonly #index: number;
  readonly #bell: Bell;
  /** At the first partition: the others that may have rung since they were last armed. */
  readonly #spent: Set<number>;
  #arming: Promise<unknown> = Promise.resolve();
  #armed = true;

  constructor(host: Host, { index, count }: Seat) {
    this.#host = host;
    this.#index = index;
    this.#bell = new Bell(host);
    this.#spent = new Set(index === 0 ? Array.from({ length: count - 1 }, (_, other) => other + 1) : []);
  }

  /** After a commit that changed something here. */
  announce(): void {
    if (this.#index === 0) this.#bell.ring();
    else if (this.#armed) {
      this.#armed = false;
      this.#host.hold(this.#tellFirst());
    }
  }

  arm(): void {
    this.#armed = true;
  }

  hear(from: number): void {
    this.#spent.add(from);
    this.#bell.ring();
  }

  /** A cursor that any later change outdates. Undefined if a partition that would have to report one cannot be reached. */
  async since(cursor: string | undefined, waitMs: number): Promise<string | undefined> {
    if (waitMs > 0 && cursor === this.#cursor) await this.#bell.since(this.#bell.rings, waitMs);
    // Read before arming, so that a partition which rings again meanwhile outdates it.
    const current = this.#cursor;
    // In turn, as a partition that another caller is still arming is no longer among the spent.
    const armed = this.#arming.then(() => this.#armSpent());
    this.#arming = armed;
    return (await armed) ? current : undefined;
  }

  get #cursor(): string {
    return this.#bell.rings.toString(32);
  }

  async #armSpent(): Promise<boolean> {
    const reached = await Promise.all(
      [...this.#spent].map(async (index) => {
        this.#spent.delete(index);
        const { ok } = await this.#host.send(index, 'armChanges', {});
        if (!ok) this.#spent.add(index);
        return ok;
      }),
    );
    return reached.every(Boolean);
  }

  async #tellFirst(): Promise<void> {
    for (let attempt = 0; attempt < MOST_ATTEMPTS; attempt++) {
      if ((await this.#host.send(0, 'hearChange', { from: this.#index })).ok) return;
      await new Promise<void>((resolve) => this.#host.after(RETRY_MS, resolve));
    }
    this.#armed = true;
  }
}
