import assert from 'node:assert/strict';
import { median, shown } from './load.js';

const ROUNDS = 3;
const PIPELINES = {
  'each-set': '`for-each`, `set`',
  'loop-set': 'Loop, `set`',
  'each-http': '`for-each`, `http`',
  'loop-http': 'Loop, `http`',
};

async function msPerStep({ post, get }, pipeline, steps) {
  const items = Array.from({ length: steps }, (_, n) => ({ n, name: `item number ${n}` }));
  const began = performance.now();
  let run = await post(`/v1/pipelines/${pipeline}/runs?wait=60`, { input: { items, offset: 0 } });
  for (let turn = 0; run.status === 'running' && turn < 10; turn++) run = await get(`/v1/runs/${run.id}?wait=60`);
  assert.equal(run.output?.n, steps, JSON.stringify(run.error ?? run.status));
  return (performance.now() - began) / steps;
}

/** Whether a step costs more in a run that is ten times as long, with an input ten times as large. */
export async function scaling(ours) {
  console.log('| Run | ms a step, of 1,000 | ms a step, of 10,000 | Ratio |\n| --- | --- | --- | --- |');
  for (const [pipeline, name] of Object.entries(PIPELINES)) {
    await msPerStep(ours, pipeline, 1_000);
    const shorts = [];
    for (let round = 0; round < ROUNDS; round++) shorts.push(await msPerStep(ours, pipeline, 1_000));
    const [short, long] = [median(shorts), await msPerStep(ours, pipeline, 10_000)];
    console.log(`| ${name} | ${shown(short)} | ${shown(long)} | ${(long / short).toFixed(2)} |`);
  }
}
