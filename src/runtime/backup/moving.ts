import { ok } from '../../format/result.ts';
import { forgetCaches } from '../caches.ts';
import type { Answer, Arguments, Stillness } from '../commands.ts';
import type { Driver } from '../driver.ts';
import type { Host } from '../host.ts';
import type { Seat } from '../migrations.ts';
import { Copier } from './copier.ts';
import { takeStep } from './restorer.ts';

/** A partition's part in a move: freezing, being read out, and being restored. */
export class Moving {
  readonly #host: Host;
  readonly #driver: Driver;
  readonly #seat: Seat;
  readonly #copier: Copier;

  constructor(host: Host, driver: Driver, seat: Seat) {
    this.#host = host;
    this.#driver = driver;
    this.#seat = seat;
    this.#copier = new Copier(host, seat);
  }

  async freeze({ frozen }: Arguments<'freeze'>): Promise<Answer<'freeze'>> {
    this.#driver.standstill.setFrozen(frozen ? this.#host.now() : null);
    if (!frozen) await this.#driver.resume();
    return ok(await this.#stillness());
  }

  async plan(): Promise<Answer<'backupPlan'>> {
    return ok({ ...(await this.#stillness()), cursor: this.#copier.begin() });
  }

  page(cursor: Arguments<'backupPage'>): Answer<'backupPage'> {
    return ok(this.#copier.page(cursor));
  }

  async restore(step: Arguments<'restore'>): Promise<Answer<'restore'>> {
    const { standstill, graphs, queue } = this.#driver;
    const wasRestoring = standstill.restoring;
    // A start that was let in before the restore began must be seen by it.
    while (step.step === 'begin' && queue.queued > 0) await this.#driver.write(() => undefined);
    const progress = takeStep(this.#host.sql, this.#seat, this.#host.now(), step);
    standstill.reload();
    // A run that retention removed may come back under the same id, as it was earlier.
    forgetCaches(this.#host.sql);
    if (wasRestoring && !standstill.restoring) {
      graphs.doubtPins();
      await this.#driver.resume();
    }
    return progress.ok ? ok({ ...progress.value, frozen: standstill.frozenAt !== null }) : progress;
  }

  async #stillness(): Promise<Stillness> {
    const { standstill, queue } = this.#driver;
    // Writes that were let in before a freeze are stored before it is confirmed.
    while (standstill.holds && queue.queued > 0) await this.#driver.write(() => undefined);
    return { frozenAt: standstill.frozenAt, inFlight: this.#driver.countInFlight() };
  }
}
