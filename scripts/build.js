// Bundles the CLI and the Worker into dist/, so that users install only workerd beside this package.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const shared = { bundle: true, format: 'esm', target: 'es2023', outdir: 'dist', logLevel: 'warning', write: false };

const results = await Promise.all([
  build({
    ...shared,
    entryPoints: { cli: 'src/cli/main.ts', keeper: 'src/cli/local/keeper.ts' },
    platform: 'node',
    // Some dependencies are CommonJS, and call `require` for Node's own modules.
    banner: {
      js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
    },
  }),
  build({
    ...shared,
    entryPoints: { runtime: 'src/server/worker.ts' },
    conditions: ['workerd', 'worker'],
    external: ['cloudflare:workers'],
  }),
]);

mkdirSync('dist', { recursive: true });
// Each file is replaced whole, since a running `dev` or a test may read it at any moment.
for (const { path, contents } of results.flatMap(({ outputFiles }) => outputFiles)) {
  const draft = `${path}.${process.pid}.new`;
  writeFileSync(draft, contents);
  renameSync(draft, path);
}
