// How long one heavy run can make another wait, in one partition.
import { HEAVY_RUNS, unlessEnded } from './heavy-runs.js';
import { median, shown } from './load.js';

const DURATION_MS = 2_000;
const TYPES = { list: 'array', rows: 'array', text: 'string' };

/** As files. JSON is YAML. */
export const HEAVY_PIPELINES = Object.fromEntries(
  Object.values(HEAVY_RUNS).map(({ nodes, input = {} }, at) => [
    `heavy${at}.yaml`,
    JSON.stringify({
      holdpoint: 1,
      input: Object.fromEntries(Object.keys(input).map((key) => [key, TYPES[key]])),
      nodes,
    }),
  ]),
);

async function cyclesDuring(server, work) {
  const [latencies, until] = [[], performance.now() + DURATION_MS];
  const going = () => performance.now() < until;
  let isWorking = true;
  const working = work(going).finally(() => {
    isWorking = false;
  });
  const cycling = async () => {
    while (going() || isWorking) {
      const began = performance.now();
      await server.cycle();
      latencies.push(performance.now() - began);
    }
  };
  const [result] = await Promise.all([working, cycling()]);
  return { result, cells: `${shown(median(latencies))} | ${shown(Math.max(...latencies))}` };
}

export async function fairness(server) {
  await server.cycle();
  console.log(
    "| Meanwhile | Another run's median cycle, ms | Its longest, ms | The heavy run |\n| --- | --- | --- | --- |",
  );
  console.log(`| Nothing | ${(await cyclesDuring(server, async () => undefined)).cells} | |`);
  for (const [at, [name, { input = {}, wait = 0, meanwhile }]] of Object.entries(HEAVY_RUNS).entries()) {
    const { result: id, cells } = await cyclesDuring(server, async (going) => {
      const run = await server.post(`/v1/pipelines/heavy${at}/runs?wait=${wait}`, { input });
      while (meanwhile && going()) await meanwhile(server, run);
      return run.id;
    });
    const { status, error } = await server.get(`/v1/runs/${id}`);
    await server.post(`/v1/runs/${id}/cancel`, {}).catch(unlessEnded);
    console.log(`| ${name} | ${cells} | ${error?.code ?? status} |`);
  }
}
