import { existsSync, readdirSync, readFileSync, realpathSync, statSync } from 'node:fs';
import { join } from 'node:path';
import { type Compilation, compileProject, isCodePath, isSourcePath } from '../compiler/project.ts';
import type { Project } from '../format/graph.ts';
import { plural } from '../format/wording.ts';
import { atDefinition, loadCodeActions } from './code-actions.ts';
import { CliFailure } from './failure.ts';
import type { Output } from './output/output.ts';

/** The files that the compiler reads, by their paths within the folder. */
export function sourcePaths(dir: string): string[] {
  const seen = new Set<string>();
  const walk = (prefix: string): string[] => {
    const folder = realpathSync(join(dir, prefix));
    // A link may lead back up.
    if (seen.has(folder)) return [];
    seen.add(folder);
    return readdirSync(folder)
      .sort()
      .flatMap((name) => {
        if (name.startsWith('.') || name === 'node_modules') return [];
        const stats = statSync(join(folder, name), { throwIfNoEntry: false });
        if (stats?.isDirectory()) return walk(`${prefix}${name}/`);
        return stats?.isFile() && isSourcePath(prefix + name) ? [prefix + name] : [];
      });
  };
  return walk('');
}

export function requireFolder(dir: string): void {
  if (existsSync(dir) && statSync(dir).isDirectory()) return;
  throw new CliFailure(
    'NO_PROJECT',
    `There is no folder ${dir}.`,
    'Make a project with `holdpoint init`, or name its folder with --dir.',
  );
}

export function compileFolder(dir: string): Compilation {
  requireFolder(dir);
  const files = sourcePaths(dir).map((path) => ({ path, file: join(dir, path) }));
  const yaml = files
    .filter(({ path }) => !isCodePath(path))
    .map((each) => ({ ...each, bytes: readFileSync(each.file) }));
  const written = files.filter(({ path }) => isCodePath(path));
  const { definitions, code, diagnostics: failures } = loadCodeActions(dir, written);
  const { project, diagnostics } = compileProject(
    [...yaml, ...definitions],
    failures.length > 0 ? written.map(({ path }) => path) : [],
  );
  return {
    diagnostics: [
      ...failures,
      ...diagnostics.map((diagnostic) => (diagnostic.file.endsWith('.ts') ? atDefinition(diagnostic) : diagnostic)),
    ],
    project: project && failures.length === 0 ? { ...project, code } : undefined,
  };
}

/** Prints the folder's diagnostics, and fails if any is an error. */
export function loadProject(dir: string, output: Output, { warnings = true } = {}): Project {
  const { project, diagnostics } = compileFolder(dir);
  const errors = diagnostics.filter(({ severity }) => severity === 'error');
  for (const diagnostic of warnings ? diagnostics : errors) output.diagnostic(diagnostic);
  if (project !== undefined) return project;
  throw new CliFailure('COMPILE_FAILED', `${plural(errors.length, 'error')} in ${dir}.`, 'Mend what is listed above.');
}
