import { once } from 'node:events';
import { mkdtempSync, readFileSync, rmSync } from 'node:fs';
import { createRequire } from 'node:module';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { Worker } from 'node:worker_threads';
import { build } from 'esbuild';
import { ROOT } from '../support/files.js';

export const RUNS_PER_SEED = 50;

/** SQLite finds its `.wasm` beside its own module, so it stays out of the bundle. */
const sqliteApart = (bundler) =>
  bundler.onResolve({ filter: /^@sqlite\.org\// }, ({ path }) => ({
    path: pathToFileURL(createRequire(import.meta.url).resolve(path)).href,
    external: true,
  }));

/** Changes the text of one file on its way into the bundle. */
function planting({ name, file, from, to }) {
  const path = join(ROOT, file);
  const parts = readFileSync(path, 'utf8').split(from);
  if (parts.length !== 2) throw new Error(`"${name}" no longer applies: ${file} must hold this once: ${from}`);
  return (bundler) =>
    bundler.onLoad({ filter: /\.ts$/ }, (loaded) =>
      loaded.path === path ? { contents: parts.join(to), loader: 'ts' } : undefined,
    );
}

async function bundle(outfile, bug) {
  await build({
    entryPoints: [join(ROOT, 'test/simulator/worker.js')],
    outfile,
    bundle: true,
    format: 'esm',
    platform: 'node',
    logLevel: 'error',
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
    plugins: [sqliteApart, ...(bug ? [planting(bug)] : [])].map((setup, index) => ({ name: `${index}`, setup })),
  });
}

/** Plays seeds from `first` on, until `runs` are done or the results so far are enough. Gives each seed's. */
export async function simulate({ first = 1, runs, threads = 1, traces = false, bug, isEnough = () => false }) {
  const folder = mkdtempSync(join(tmpdir(), 'holdpoint-simulator-'));
  const file = join(folder, 'worker.mjs');
  const results = [];
  let seed = first;
  // Whole seeds only, so that a seed alone replays what it did.
  let end = first + Math.ceil(runs / RUNS_PER_SEED);
  const work = async () => {
    const worker = new Worker(file, { resourceLimits: { maxYoungGenerationSizeMb: 96 } });
    try {
      while (seed < end) {
        worker.postMessage({ seed: seed++, runs: RUNS_PER_SEED, traces });
        const [result] = await once(worker, 'message');
        results.push(result);
        if (isEnough(results)) end = seed;
      }
    } finally {
      await worker.terminate();
    }
  };
  try {
    await bundle(file, bug);
    await Promise.all(Array.from({ length: Math.min(threads, end - first) }, work));
  } finally {
    rmSync(folder, { recursive: true });
  }
  return results.sort((a, b) => a.seed - b.seed);
}
