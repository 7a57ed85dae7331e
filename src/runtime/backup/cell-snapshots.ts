import type { Sql } from '../host.ts';

/** Of replaced cells that one snapshot keeps in memory. */
const MOST_CHARS = 16_000_000;

const open = new WeakMap<Sql, Set<CellSnapshot>>();

/** A run's cells as they were at one moment, though it moves on: a cell that is yet to be read is kept before it is replaced. */
export class CellSnapshot {
  /** It could not keep all that was replaced. */
  spoilt = false;
  readonly #sql: Sql;
  readonly #run: number;
  readonly #kept = new Map<string, string[]>();
  readonly #read = new Set<string>();
  #chars = 0;
  #isRead = false;

  constructor(sql: Sql, run: number) {
    this.#sql = sql;
    this.#run = run;
    open.set(sql, (open.get(sql) ?? new Set()).add(this));
  }

  static beforeWrite(sql: Sql, run: number, name: string): void {
    for (const snapshot of open.get(sql) ?? []) if (snapshot.#run === run) snapshot.#keep(name);
  }

  static isOpenOn(sql: Sql, run: number): boolean {
    return [...(open.get(sql) ?? [])].some((snapshot) => snapshot.#run === run);
  }

  close(): void {
    open.get(this.#sql)?.delete(this);
  }

  /** Each cell's name and chunks. */
  *cells(): Generator<[string, string[]]> {
    const query = 'SELECT name FROM cells WHERE run = ? AND name > ? ORDER BY name LIMIT 1';
    const next = (after: string) => this.#sql.run<{ name: string }>(query, this.#run, after)[0]?.name;
    for (let name = next(''); name !== undefined; name = next(name)) {
      if (this.#kept.has(name)) continue;
      this.#read.add(name);
      yield [name, this.#stored(name)];
    }
    this.#isRead = true;
    yield* this.#kept;
  }

  #keep(name: string): void {
    if (this.spoilt || this.#isRead || this.#read.has(name) || this.#kept.has(name)) return;
    const chunks = this.#stored(name);
    this.#kept.set(name, chunks);
    this.#chars += chunks.reduce((chars, chunk) => chars + chunk.length, 0);
    if (this.#chars <= MOST_CHARS) return;
    this.spoilt = true;
    this.#kept.clear();
  }

  #stored(name: string): string[] {
    return this.#sql
      .run<{ text: string }>('SELECT text FROM cells WHERE run = ? AND name = ? ORDER BY part', this.#run, name)
      .map(({ text }) => text);
  }
}
