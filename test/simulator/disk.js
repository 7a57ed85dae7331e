import loadSqlite from '@sqlite.org/sqlite-wasm';

const { oo1, wasm, capi } = await loadSqlite();
// The library's wrappers cost several times what SQLite does, so statements go through its C functions.
const c = wasm.exports;
const COPY_THE_TEXT = -1;
const SCRATCH_BYTES = 4_000_000;
const scratch = wasm.alloc(SCRATCH_BYTES);
let view = Buffer.alloc(0);

/** Growing the memory empties every view of it. */
function memory() {
  if (view.length === 0) view = Buffer.from(wasm.memory.buffer);
  return view;
}

function bind(statement, index, value) {
  if (value === null || value === undefined) c.sqlite3_bind_null(statement, index);
  // As workerd does, whole numbers too.
  else if (typeof value === 'number') c.sqlite3_bind_double(statement, index, value);
  else c.sqlite3_bind_text(statement, index, scratch, memory().write(value, scratch, SCRATCH_BYTES), COPY_THE_TEXT);
}

function column(statement, index) {
  const type = c.sqlite3_column_type(statement, index);
  if (type === capi.SQLITE_NULL) return null;
  if (type !== capi.SQLITE_TEXT) return c.sqlite3_column_double(statement, index);
  const start = c.sqlite3_column_text(statement, index);
  const end = start + c.sqlite3_column_bytes(statement, index);
  return memory().toString('utf8', start, end);
}

/** An object's SQLite and its alarm. What has not been flushed is an open transaction, which a crash rolls back. */
export class Disk {
  /** `{at}`, a new object each time that it is set. */
  alarm;
  flushedAlarm;
  #db = new oo1.DB(':memory:');
  #prepared = new Map();

  constructor() {
    this.run('BEGIN');
  }

  run(text, values = []) {
    const { pointer, names } = this.#prepared.get(text) ?? this.#prepare(text);
    for (let index = 0; index < values.length; index++) bind(pointer, index + 1, values[index]);
    const rows = [];
    while (c.sqlite3_step(pointer) === capi.SQLITE_ROW) {
      const row = {};
      for (let index = 0; index < names.length; index++) row[names[index]] = column(pointer, index);
      rows.push(row);
    }
    if (c.sqlite3_reset(pointer) !== capi.SQLITE_OK) throw new Error(`${capi.sqlite3_errmsg(this.#db)}: ${text}`);
    return rows;
  }

  flush() {
    this.run('COMMIT');
    this.run('BEGIN');
    this.flushedAlarm = this.alarm;
  }

  loseUnflushed() {
    this.run('ROLLBACK');
    this.run('BEGIN');
    this.alarm = this.flushedAlarm;
  }

  close() {
    // SQLite frees nothing while a statement is left, and the library's `close` leaves them.
    for (const { statement } of this.#prepared.values()) statement.finalize();
    this.#db.close();
  }

  #prepare(text) {
    const statement = this.#db.prepare(text);
    const names = statement.columnCount ? statement.getColumnNames() : [];
    const prepared = { statement, pointer: statement.pointer, names };
    this.#prepared.set(text, prepared);
    return prepared;
  }
}
