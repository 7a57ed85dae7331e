import { formatDiagnostic } from '../../src/compiler/diagnostic.ts';
import { compileProject } from '../../src/compiler/project.ts';
import { yamlFile } from './files.js';

export * from './files.js';

/** Compiles files given as {path: YAML text}. */
export function compile(files) {
  return compileProject(
    Object.entries(files).map(([path, text]) => ({ path, file: path, bytes: Buffer.from(yamlFile(text)) })),
  );
}

export function projectOf(files) {
  const { project, diagnostics } = compile(files);
  if (project === undefined) throw new Error(diagnostics.map(formatDiagnostic).join('\n\n'));
  return project;
}
