import { expect, test } from 'vitest';
import { CellCache } from '../../src/runtime/store/cell-cache.ts';
import { Writer } from '../../src/runtime/writer.ts';

test('a full cache forgets the cell that was read longest ago', () => {
  const cache = CellCache.of({});
  cache.keep('a', 1, 1_500_000);
  cache.keep('b', 2, 1_500_000);
  cache.get('a');
  cache.keep('c', 3, 1_500_000);
  expect(['a', 'b', 'c'].map((key) => cache.get(key))).toEqual([1, undefined, 3]);
});

test('a rollback empties the cache of its own store, and of no other', () => {
  const stores = [{}, {}];
  for (const sql of stores) CellCache.of(sql).keep('a', 1, 10_000);
  new Writer({ sql: stores[0], graphs: { doubtPins: () => undefined } }).rolledBack();
  expect(stores.map((sql) => CellCache.of(sql).get('a'))).toEqual([undefined, 1]);
});
