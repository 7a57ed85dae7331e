import type { Host, Sql, SqlValue } from '../host.ts';

/** A statement takes at most 100 values. */
const ROWS_PER_STATEMENT = 20;

/** The tables that nearly every transition writes. A row starts with its key, and in `journal` is never removed. */
const TABLES = {
  journal: table('journal', 'INSERT OR FAIL', ['run', 'seq'], '((? << 32) | ?, ?, ?, ?)'),
  effects: table('effects', 'INSERT OR REPLACE', ['run', 'visit'], '(?, ?, ?, ?)'),
  timers: table('timers', 'INSERT OR REPLACE', ['run', 'visit'], '(?, ?, ?)'),
  inbox: table('inbox', 'INSERT OR IGNORE', ['key', 'position'], '(?, ?, ?)'),
};
type Name = keyof typeof TABLES;
type Key = [SqlValue, SqlValue];

/** Its statements, by their number of rows. */
function table(name: string, verb: string, [first, second]: [string, string], row: string) {
  const forEachCount = (start: string, part: string, joint: string): string[] =>
    Array.from({ length: ROWS_PER_STATEMENT + 1 }, (_, count) => start + Array(count).fill(part).join(joint));
  return {
    put: forEachCount(`${verb} INTO ${name} VALUES `, row, ', '),
    // `IN` with a list of pairs would scan the table.
    remove: forEachCount(`DELETE FROM ${name} WHERE `, `${first} = ? AND ${second} = ?`, ' OR '),
  };
}

export type BufferedHost = Host & { readonly sql: BufferedSql };

/**
 * Writes a transaction's rows of one table together, since under workerd a statement costs more than a row. They go out
 * before the commit, and before any statement that names their table, so no reader can tell.
 */
export class BufferedSql implements Sql {
  readonly #sql: Sql;
  /** A row that is only its key is to be removed. */
  readonly #pending = new Map<Name, Map<string, SqlValue[]>>();
  #inTransaction = false;

  constructor(sql: Sql) {
    this.#sql = sql;
  }

  put(name: Name, ...row: [...Key, SqlValue, ...SqlValue[]]): void {
    this.#hold(name, row);
  }

  remove(name: Exclude<Name, 'journal'>, ...key: Key): void {
    this.#hold(name, key);
  }

  run<Row = never>(statement: string, ...values: SqlValue[]): Row[] {
    for (const name of this.#pending.keys()) if (statement.includes(name)) this.#flush(name);
    return this.#sql.run(statement, ...values);
  }

  transaction<T>(work: () => T): T {
    if (this.#inTransaction) throw new Error('transactions do not nest');
    this.#inTransaction = true;
    try {
      return this.#sql.transaction(() => {
        const result = work();
        for (const name of this.#pending.keys()) this.#flush(name);
        return result;
      });
    } finally {
      this.#inTransaction = false;
      this.#pending.clear();
    }
  }

  #hold(name: Name, row: SqlValue[]): void {
    if (!this.#inTransaction) throw new Error('rows are held only in a transaction');
    const rows = this.#pending.get(name) ?? new Map();
    this.#pending.set(name, rows.set(`${row[0]} ${row[1]}`, row));
  }

  #flush(name: Name): void {
    const rows = [...(this.#pending.get(name)?.values() ?? [])];
    this.#pending.delete(name);
    this.#write(
      TABLES[name].remove,
      rows.filter(({ length }) => length === 2),
    );
    this.#write(
      TABLES[name].put,
      rows.filter(({ length }) => length > 2),
    );
  }

  #write(statements: readonly string[], rows: readonly SqlValue[][]): void {
    for (let at = 0; at < rows.length; at += ROWS_PER_STATEMENT) {
      const some = rows.slice(at, at + ROWS_PER_STATEMENT);
      this.#sql.run(statements[some.length] as string, ...([] as SqlValue[]).concat(...some));
    }
  }
}
