// Bundles the CLI and the Worker into dist/, so that users install only workerd beside this package.
import { rmSync } from 'node:fs';
import { build } from 'esbuild';

rmSync('dist', { recursive: true, force: true });

const shared = { bundle: true, format: 'esm', target: 'es2023', outdir: 'dist', logLevel: 'warning' };

await Promise.all([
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
