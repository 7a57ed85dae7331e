import { Console } from 'node:console';
import { existsSync, readFileSync } from 'node:fs';
import { createRequire, isBuiltin } from 'node:module';
import { relative, resolve } from 'node:path';
import { runInThisContext } from 'node:vm';
import type * as Esbuild from 'esbuild';
import type { Diagnostic } from '../../compiler/diagnostic.ts';
import { actionName } from '../../compiler/own-actions.ts';
import type { SourceFile } from '../../compiler/reading/source.ts';
import { FETCH_HOOK } from '../../format/files/own-action.ts';
import { packageFile } from '../installed.ts';

const require = createRequire(import.meta.url);

interface CodeActions {
  /** Each action's definition as JSON, for the compiler. */
  readonly definitions: readonly SourceFile[];
  /** The module for the Worker. */
  readonly code: string | undefined;
  readonly diagnostics: readonly Diagnostic[];
}

function bundle(contents: string, dir: string, options: Esbuild.BuildOptions): string {
  const { outputFiles } = (require('esbuild') as typeof Esbuild).buildSync({
    stdin: { contents, resolveDir: resolve(dir) },
    // Paths in the bundle count from here, so that it is the same wherever the CLI is run from.
    absWorkingDir: resolve(dir),
    alias: { holdpoint: packageFile('dist/client.js') },
    conditions: ['workerd', 'worker', 'browser'],
    bundle: true,
    target: 'es2023',
    write: false,
    logLevel: 'silent',
    ...options,
  });
  return outputFiles?.[0]?.text ?? '';
}

/** A diagnostic about a TypeScript action as a whole stands where it is exported. */
export function atDefinition(
  diagnostic: Pick<Diagnostic, 'code' | 'severity' | 'file' | 'message' | 'hint'>,
): Diagnostic {
  const lines = readFileSync(diagnostic.file, 'utf8').split(/\r?\n/);
  const index = Math.max(
    0,
    lines.findIndex((line) => /export\s+default/.test(line)),
  );
  const source = lines[index] ?? '';
  return { ...diagnostic, line: index + 1, column: 1, length: source.length, source };
}

/** Where `uses` names a file that is there but is no action, says why it is none. */
export function withFileHint(diagnostic: Diagnostic, dir: string): Diagnostic {
  const name = diagnostic.code === 'unknown-action' && /^there is no action `(.*)`$/.exec(diagnostic.message)?.[1];
  if (!name) return diagnostic;
  const paths = ['ts', 'js', 'mjs', 'cjs', 'mts', 'cts'].map((extension) => `actions/${name}.${extension}`);
  const path = paths.find((each) => existsSync(resolve(dir, each)));
  if (path === undefined) return diagnostic;
  const hint = path.endsWith('.ts')
    ? `${path} has no default export; write export default defineAction({ run() { … } })`
    : `${path} is not read, as actions are .ts or .yaml files; rename it to ${paths[0]}`;
  return { ...diagnostic, hint };
}

/** What to do about one of esbuild's errors. */
function hintFor(text: string): string {
  if (text.startsWith('Top-level await')) return 'await inside `run`';
  const missing = /^Could not resolve "(.*)"/.exec(text)?.[1];
  if (missing === undefined) return 'mend the TypeScript here';
  if (isBuiltin(missing)) {
    return 'an action runs in a Worker: it can import packages, but no module of Node, and cannot await at its top level';
  }
  return /^[./]/.test(missing) ? 'check the path, which counts from this file' : 'install the package in this project';
}

function diagnosticsOf(error: unknown, dir: string, file: string): Diagnostic[] {
  const base = { code: 'invalid-action', severity: 'error' } as const;
  const { errors, message = String(error) } = Object(error) as Partial<Esbuild.BuildFailure>;
  if (errors === undefined) {
    return [
      atDefinition({
        ...base,
        file,
        message: `the file throws as it loads: ${message}`,
        hint: 'do the work inside `run`',
      }),
    ];
  }
  return errors.map(({ text, location }) => {
    const said = { ...base, message: text, hint: hintFor(text) };
    if (location === null || location.file === '<stdin>') return atDefinition({ ...said, file });
    return {
      ...said,
      file: relative('.', resolve(dir, location.file)),
      line: location.line,
      column: location.column + 1,
      length: location.length,
      source: location.lineText,
    };
  });
}

/** Loads each file to read its definition. One with no default export is a module that the others share. */
export function loadCodeActions(dir: string, files: readonly Pick<SourceFile, 'path' | 'file'>[]): CodeActions {
  const definitions: SourceFile[] = [];
  const diagnostics: Diagnostic[] = [];
  for (const { path, file } of files) {
    try {
      const module = { exports: {} as { action: { default?: { run?: unknown } } } };
      // Standard output may be NDJSON or MCP, so what the file logs goes to standard error.
      runInThisContext(
        `(console) => (module) => {${bundle(`export * as action from ${JSON.stringify(`./${path}`)};`, dir, { format: 'cjs' })}\n}`,
      )(new Console(process.stderr))(module);
      const exported = module.exports.action.default;
      if (exported === undefined) continue;
      if (typeof exported?.run === 'function') {
        definitions.push({ path, file, bytes: Buffer.from(JSON.stringify(exported)) });
      } else {
        diagnostics.push(
          atDefinition({
            code: 'invalid-action',
            severity: 'error',
            file,
            message: 'the default export has no `run` function',
            hint: 'write export default defineAction({ run() { … } })',
          }),
        );
      }
    } catch (error) {
      diagnostics.push(...diagnosticsOf(error, dir, file));
    }
  }
  if (definitions.length === 0 || diagnostics.length > 0) return { definitions, code: undefined, diagnostics };

  const imports = definitions.map(({ path }, index) => `import action${index} from ${JSON.stringify(`./${path}`)};`);
  const entries = definitions.map(({ path }, index) => `${JSON.stringify(actionName(path))}: action${index}`);
  const code = bundle(`${imports.join('\n')}\nexport const actions = { ${entries.join(', ')} };`, dir, {
    format: 'esm',
    define: Object.fromEntries(['fetch', 'globalThis.fetch', 'self.fetch'].map((name) => [name, FETCH_HOOK])),
    banner: {
      js: `let guarded;\nconst ${FETCH_HOOK} = (...args) => guarded(...args);\nexport function useFetch(send) { guarded = send; }`,
    },
  });
  return { definitions, code, diagnostics };
}

/** An action with the local files that it imports, the same however they are commented and laid out. */
export function ownCode(dir: string, path: string): string {
  return bundle(`export { default } from ${JSON.stringify(`./${path}`)};`, dir, {
    format: 'esm',
    alias: {},
    packages: 'external',
    minifyWhitespace: true,
    legalComments: 'none',
  });
}
