import { basename } from 'node:path';
import { build } from 'esbuild';

/** The console's files by name. A name holds its file's hash, so that browsers may keep it for good. */
export async function consoleAssets() {
  const { outputFiles, metafile } = await build({
    entryPoints: ['src/console/main.tsx'],
    tsconfig: 'tsconfig.console.json',
    bundle: true,
    splitting: true,
    minify: true,
    format: 'esm',
    target: 'es2023',
    entryNames: '[name]-[hash]',
    chunkNames: 'part-[hash]',
    outdir: 'dist/console',
    logLevel: 'warning',
    write: false,
    metafile: true,
  });
  return { assets: Object.fromEntries(outputFiles.map(({ path, text }) => [basename(path), text])), metafile };
}
