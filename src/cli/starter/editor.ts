import { dirname, join } from 'node:path';
import { folderWith, portablePath } from '../project/repository.ts';

// The YAML language server reads the schemas from the installed package, so it needs no network and follows upgrades.

const PACKAGE = 'node_modules/holdpoint';

export type FileKind = 'pipeline' | 'settings' | 'action' | 'skill' | 'test';

/** The folder whose `node_modules` has this package. In a workspace, it may be above the working folder. */
export function installedIn(): string | undefined {
  return folderWith(PACKAGE, '.');
}

function schemaPath(kind: FileKind, from: string): string {
  const path = portablePath(from, join(installedIn() ?? '.', PACKAGE, `schemas/${kind}.schema.json`));
  return path.startsWith('../') ? path : `./${path}`;
}

/** The comment that names a file's schema in any editor. */
export function modeline(kind: FileKind, file: string): string {
  return `# yaml-language-server: $schema=${schemaPath(kind, dirname(file))}\n`;
}

/** VS Code's settings, which also cover files with no such comment. */
export function editorSettings(dir: string): string {
  const folder = portablePath('.', dir);
  const globs = (stem: string): string[] => ['yaml', 'yml'].map((end) => `/${folder && `${folder}/`}${stem}.${end}`);
  const except = (...stems: string[]): string[] => stems.flatMap(globs).map((glob) => `!${glob}`);
  const schemas: Record<FileKind, string[]> = {
    // A pattern matches at any depth, and so also in `.github/workflows`.
    pipeline: [...globs('**/*'), ...except('holdpoint', '**/*.test', 'actions/**/*', 'skills/**/*'), '!/.github/**'],
    settings: [...globs('holdpoint'), '!/.github/**'],
    action: [...globs('actions/**/*'), ...except('**/*.test')],
    skill: [...globs('skills/**/*'), ...except('**/*.test')],
    test: globs('**/*.test'),
  };
  const entries = Object.entries(schemas).map(([kind, patterns]) => [schemaPath(kind as FileKind, '.'), patterns]);
  return `${JSON.stringify({ 'yaml.schemas': Object.fromEntries(entries) }, null, 2)}\n`;
}
