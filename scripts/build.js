// Bundles the CLI, the Worker and the library into dist/, so that users install only workerd and esbuild beside this package.
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';
import { declarations } from './declarations.js';

const shared = { bundle: true, format: 'esm', target: 'es2023', outdir: 'dist', logLevel: 'warning', write: false };
const forNode = {
  ...shared,
  platform: 'node',
  // Some dependencies are CommonJS, and call `require` for Node's own modules.
  banner: {
    js: "import { createRequire as requireFrom } from 'node:module'; const require = requireFrom(import.meta.url);",
  },
};

/** Keeps the MCP SDK out of the file that Node must parse for every command. */
const mcpApart = {
  name: 'mcp-apart',
  setup: (bundler) =>
    bundler.onResolve({ filter: /^@modelcontextprotocol\// }, () => ({ path: './mcp-sdk.js', external: true })),
};
const MCP_SDK = `
  export { CLIENT_CAPABILITIES_META_KEY, ProtocolError, Server } from '@modelcontextprotocol/server';
  export { StdioServerTransport, serveStdio } from '@modelcontextprotocol/server/stdio';`;

const [types, ...results] = await Promise.all([
  declarations(),
  build({
    ...forNode,
    entryPoints: { cli: 'src/cli/main.ts', keeper: 'src/cli/local/keeper.ts' },
    plugins: [mcpApart],
  }),
  build({ ...forNode, stdin: { contents: MCP_SDK, resolveDir: '.' }, entryNames: 'mcp-sdk' }),
  build({
    ...shared,
    entryPoints: { runtime: 'src/server/worker.ts' },
    conditions: ['workerd', 'worker'],
    external: ['cloudflare:workers'],
  }),
  build({ ...shared, entryPoints: { client: 'src/client/library.ts' }, platform: 'neutral' }),
]);

mkdirSync('dist', { recursive: true });
const files = [...results.flatMap(({ outputFiles }) => outputFiles), { path: 'dist/client.d.ts', contents: types }];
// Each file is replaced whole, since a running `dev` or a test may read it at any moment.
for (const { path, contents } of files) {
  const draft = `${path}.${process.pid}.new`;
  writeFileSync(draft, contents);
  renameSync(draft, path);
}
