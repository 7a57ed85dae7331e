import { expect, test } from 'vitest';
import { chunksOf } from '../../src/runtime/store/chunks.ts';
import { deploy } from '../support/worker.js';

const ASK = { 'ask.yaml': 'nodes: { ask: { type: follow-up, fields: { text: string } } }' };

test('a cycle is two commits, and commands that arrive together share one', async () => {
  const worker = await deploy(ASK);
  await worker.api.start('ask');
  const before = await worker.commits();
  await worker.api.reply((await worker.api.start('ask')).body, { text: 'x' });
  expect((await worker.commits()) - before).toBe(2);

  const starts = await Promise.all(Array.from({ length: 200 }, (_, n) => worker.api.start(n % 2 ? 'ask' : 'unknown')));
  expect(starts.filter(({ status }) => status === 201)).toHaveLength(100);
  expect((await worker.commits()) - before).toBeLessThan(200);
});

test("large values come back whole, and no row passes Cloudflare's 2 MB or the run's row grows with them", async () => {
  const worker = await deploy({
    'big.yaml': `
      nodes:
        copy: { type: action, uses: set, with: { text: "\${{ input.text }}" }, max_visits: 3, next: { done: copy, exhausted: ask } }
        ask: { type: follow-up, show: "\${{ nodes.copy }}", fields: { text: string }, next: done }
        done: { type: end, output: "\${{ nodes.ask.text == nodes.copy.text }}" }
    `,
  });
  const text = `${'a'.repeat(499_990)}${'😀'.repeat(130_000)}`;
  const { body: run } = await worker.api.start('big', { text });
  await worker.evict();
  expect((await worker.api.run(run)).requests[0].show.text === text).toBe(true);
  expect((await worker.api.reply(run, { text })).body.output).toBe(true);
  const largest = async (column, table) =>
    (await worker.sql(`SELECT max(length(CAST(${column} AS BLOB))) AS n FROM ${table}`))[0].n;
  expect(await largest('state', 'runs')).toBeLessThan(4000);
  expect(Math.max(await largest('text', 'cells'), await largest('entries', 'journal'))).toBeLessThan(2_000_000);
});

test('a chunk never ends in half a character', () => {
  const text = `a${'😀'.repeat(600_000)}`;
  expect(chunksOf(text).map((chunk) => chunk.isWellFormed())).toEqual([true, true, true]);
  expect(chunksOf(text).join('') === text).toBe(true);
});

test('a run of many nodes moves its cells out of its row, and its journal pages without a gap', async () => {
  const nodes = Array.from(
    { length: 600 },
    (_, n) =>
      `  n${n}: { type: action, uses: set, with: { sum: "\${{ ${n ? `nodes.n${n - 1}.sum + nodes.n0.sum` : '1'} }}" }, next: ${n < 599 ? `n${n + 1}` : 'end'} }`,
  );
  const worker = await deploy({ 'long.yaml': `nodes:\n${nodes.join('\n')}` });
  const { body: run } = await worker.api.start('long');
  expect(run.output).toEqual({ sum: 600 });
  expect((await worker.sql('SELECT length(state) AS n FROM runs'))[0].n).toBeLessThan(4000);
  const seqs = [];
  for (let after = 0; after < run.seq; ) {
    const { body } = await worker.api.get(`/v1/runs/${run.id}/events?after=${after}&limit=170`);
    seqs.push(...body.events.map(({ seq }) => seq));
    after = body.cursor;
  }
  expect(seqs).toEqual(Array.from({ length: 602 }, (_, n) => n + 1));
});

test('a store that is newer than the program is refused and left as it was', async () => {
  const worker = await deploy(ASK);
  const { body: run } = await worker.api.start('ask');
  const [{ version }] = await worker.sql('SELECT version FROM store');
  await worker.sql('UPDATE store SET version = 99');
  await worker.evict();
  expect(await worker.api.reply(run, { text: 'x' })).toMatchObject({ status: 503, body: { code: 'STORE_MISMATCH' } });
  await worker.sql('UPDATE store SET version = ? WHERE version = 99', version);
  expect(await worker.api.run(run)).toEqual(run);
});

test('another partition count is refused by old and new partitions alike', async () => {
  const worker = await deploy({ ...ASK, 'holdpoint.yaml': 'partitions: 2' });
  await worker.api.get('/v1/runs');
  await worker.redeploy({ ...ASK, 'holdpoint.yaml': 'partitions: 5' });
  const starts = await Promise.all(Array.from({ length: 30 }, () => worker.api.start('ask')));
  expect([...new Set(starts.map(({ body }) => body.code))]).toEqual(['STORE_MISMATCH']);
});
