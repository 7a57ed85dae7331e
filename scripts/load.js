import { build } from 'esbuild';

/** Imports a TypeScript module, which Node 20 cannot do by itself. */
export async function load(path) {
  const { outputFiles } = await build({ entryPoints: [path], bundle: true, format: 'esm', write: false });
  return import(`data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString('base64')}`);
}
