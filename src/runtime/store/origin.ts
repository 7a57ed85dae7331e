import type { Deployment } from '../deployment.ts';
import type { Sql } from '../host.ts';

/** Where the deployment is reached. It is stored because an alarm, which has no request, also makes links. */
export class Origin {
  readonly #sql: Sql;
  readonly #deployment: Deployment;
  #stored: string | undefined;

  constructor(sql: Sql, deployment: Deployment) {
    this.#sql = sql;
    this.#deployment = deployment;
    this.#stored = sql.run<{ origin: string | null }>('SELECT origin FROM store')[0]?.origin ?? undefined;
  }

  get value(): string | undefined {
    return this.#deployment.publicUrl ?? this.#stored ?? this.#deployment.local?.origin;
  }

  /** A local server's port can change. On Cloudflare the first name is kept, so that a preview's cannot replace it. */
  learn(origin: string | undefined): void {
    if (origin === undefined || origin === this.#stored || (this.#stored !== undefined && !this.#deployment.local)) {
      return;
    }
    this.#sql.run('UPDATE store SET origin = ?', origin);
    this.#stored = origin;
  }
}
