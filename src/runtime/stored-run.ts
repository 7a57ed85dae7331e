import type { Transition } from '../engine/events.ts';
import type { Cell, Cells, Head, Snapshot } from '../engine/state.ts';
import { CellCache } from './cell-cache.ts';
import { chunksOf, parseChunks } from './chunks.ts';
import type { Sql } from './host.ts';

// Small cells ride in the run's row, so that most commits write one row for all of the state.
// When they outgrow it they move to `cells`, so that the row, and the cost of a step, stays small.
const INLINE_CELL_CHARS = 1_500;
const INLINE_TOTAL_CHARS = 3_000;

interface State {
  head: Head;
  inline: Record<string, unknown>;
  /** Whether any cell is in `cells`. */
  spilled?: true;
}

/** A run as it stands in the store. */
export class StoredRun implements Snapshot, Cells {
  readonly #sql: Sql;
  readonly #state: State;
  readonly #loaded = new Map<string, unknown>();
  #n: number | undefined;

  private constructor(sql: Sql, n: number | undefined, state: State) {
    this.#sql = sql;
    this.#n = n;
    this.#state = state;
  }

  static create(sql: Sql, first: Transition): StoredRun {
    const run = new StoredRun(sql, undefined, { head: first.head, inline: {} });
    run.save(first);
    return run;
  }

  /** By its id, or by its number in this partition. */
  static load(sql: Sql, key: string | number): StoredRun | undefined {
    const [row] = sql.run<{ n: number; state: string }>(
      `SELECT n, state FROM runs WHERE ${typeof key === 'string' ? 'id' : 'n'} = ?`,
      key,
    );
    return row && new StoredRun(sql, row.n, JSON.parse(row.state) as State);
  }

  get n(): number {
    return this.#n as number;
  }

  get head(): Head {
    return this.#state.head;
  }

  /** Whether all of it is in memory, so that later commits cannot show through. */
  get isWhole(): boolean {
    return !this.#state.spilled;
  }

  get cells(): Cells {
    return this;
  }

  get<T>(cell: Cell<T>): T | undefined {
    const { inline, spilled } = this.#state;
    if (Object.hasOwn(inline, cell) || !spilled) return inline[cell] as T | undefined;
    if (!this.#loaded.has(cell)) this.#loaded.set(cell, this.#read(cell));
    return this.#loaded.get(cell) as T | undefined;
  }

  save({ head, writes }: Transition): void {
    const state = this.#state;
    const [statusBefore, spilledBefore] = [state.head.status, state.spilled];
    const moved = this.#place(writes);
    state.head = head;
    if ([...moved.values()].some((text) => text !== undefined)) state.spilled = true;

    const text = JSON.stringify(state);
    if (this.#n === undefined) {
      const insert = 'INSERT INTO runs (id, pipeline, status, state) VALUES (?, ?, ?, ?) RETURNING n';
      this.#n = this.#sql.run<{ n: number }>(insert, head.id, head.pipeline, head.status, text)[0]?.n;
    } else if (head.status === statusBefore) {
      // Naming the status would rewrite its index row.
      this.#sql.run('UPDATE runs SET state = ? WHERE n = ?', text, this.#n);
    } else {
      this.#sql.run('UPDATE runs SET state = ?, status = ? WHERE n = ?', text, head.status, this.#n);
    }
    for (const [name, value] of moved) {
      CellCache.of(this.#sql).drop(this.#cacheKey(name));
      if (spilledBefore) this.#sql.run('DELETE FROM cells WHERE run = ? AND name = ?', this.n, name);
      for (const [part, chunk] of chunksOf(value ?? '').entries()) {
        this.#sql.run('INSERT INTO cells VALUES (?, ?, ?, ?)', this.n, name, part, chunk);
      }
    }
  }

  #read(name: string): unknown {
    const [cache, key] = [CellCache.of(this.#sql), this.#cacheKey(name)];
    const cached = cache.get(key);
    if (cached !== undefined) return cached;
    const rows = this.#sql.run<{ text: string }>(
      'SELECT text FROM cells WHERE run = ? AND name = ? ORDER BY part',
      this.n,
      name,
    );
    const value = parseChunks(rows);
    cache.keep(
      key,
      value,
      rows.reduce((chars, { text }) => chars + text.length, 0),
    );
    return value;
  }

  #cacheKey(name: string): string {
    return `${this.head.id} ${name}`;
  }

  /** Puts the writes that fit into the row, and gives the text of those for `cells`; undefined removes one. */
  #place(writes: Transition['writes']): Map<string, string | undefined> {
    const state = this.#state;
    const moved = new Map<string, string | undefined>();
    for (const [name, value] of writes) {
      const text = JSON.stringify(value) as string | undefined;
      this.#loaded.set(name, value);
      if (text !== undefined && text.length <= INLINE_CELL_CHARS) state.inline[name] = value;
      else {
        delete state.inline[name];
        moved.set(name, text);
      }
    }
    if (JSON.stringify(state.inline).length <= INLINE_TOTAL_CHARS) return moved;
    for (const [name, value] of Object.entries(state.inline)) moved.set(name, JSON.stringify(value));
    state.inline = {};
    return moved;
  }
}
