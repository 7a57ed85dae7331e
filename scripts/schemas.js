// Writes schemas/ from the Valibot shapes. With --check, fails if what is there is stale.
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { build } from 'esbuild';

const { outputFiles } = await build({
  entryPoints: ['src/format/published.ts'],
  bundle: true,
  format: 'esm',
  write: false,
});
const { publishedSchemas } = await import(
  `data:text/javascript;base64,${Buffer.from(outputFiles[0].text).toString('base64')}`
);

mkdirSync('schemas', { recursive: true });
for (const [name, schema] of Object.entries(publishedSchemas())) {
  const [file, text] = [`schemas/${name}`, `${JSON.stringify(schema, null, 2)}\n`];
  if (!process.argv.includes('--check')) writeFileSync(file, text);
  else if (!existsSync(file) || readFileSync(file, 'utf8') !== text) {
    console.error(`${file} is stale. Run: npm run schemas`);
    process.exitCode = 1;
  }
}
