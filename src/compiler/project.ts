import type { Graph, Project } from '../format/graph.ts';
import { checkChannelPipelines } from './channels.ts';
import type { Diagnostic } from './diagnostic.ts';
import { compilePipeline } from './pipeline.ts';
import { compileSettings, NO_SETTINGS } from './settings.ts';
import { Source, type SourceFile } from './source.ts';
import { textsIn } from './tree.ts';

export interface Compilation {
  readonly diagnostics: readonly Diagnostic[];
  /** Undefined if any diagnostic is an error. */
  readonly project: Project | undefined;
}

export function isSettingsPath(path: string): boolean {
  return /^holdpoint\.ya?ml$/i.test(path);
}

/** Whether a file in the project folder is one that the compiler reads. */
export function isSourcePath(path: string): boolean {
  return /\.ya?ml$/i.test(path) && !/\.test\.ya?ml$/i.test(path) && !/^(actions|skills)\//.test(path);
}

export function compileProject(files: readonly SourceFile[]): Compilation {
  const sources = files.map((file) => ({ ...file, source: new Source(file) }));
  const [first, ...others] = sources.filter(({ path }) => isSettingsPath(path));
  const { settings, declared } = first ? compileSettings(first.source) : NO_SETTINGS;
  for (const { source } of others) {
    source.report(source.key([]), {
      code: 'duplicate-name',
      message: `${first?.file} holds the settings already`,
      hint: 'keep one of the two files',
    });
  }

  const pipelines: [string, Graph][] = [];
  const owners = new Map<string, string>();
  for (const { path, file, source } of sources) {
    if (isSettingsPath(path)) continue;
    const fileName = path.replace(/^.*\/|\.ya?ml$/gi, '');
    const graph = compilePipeline(source, fileName, declared);
    if (graph !== undefined) pipelines.push([graph.name, graph]);
    if (source.root === undefined) continue;
    // From the file, not the graph, so that other errors do not hide this one.
    const name = textsIn(source.tree(['name']))[0] ?? fileName;
    if (!owners.has(name)) owners.set(name, file);
    else {
      source.report(source.value(['name']), {
        code: 'duplicate-name',
        message: `${owners.get(name)} is also called \`${name}\``,
        hint: 'give one of them another `name`',
      });
    }
  }

  // `token` checks the settings alone.
  if (first && owners.size > 0) checkChannelPipelines(settings, first.source, [...owners.keys()]);

  const diagnostics = sources.flatMap(({ source }) =>
    source.diagnostics.sort((a, b) => a.line - b.line || a.column - b.column),
  );
  if (diagnostics.some(({ severity }) => severity === 'error')) return { diagnostics, project: undefined };
  return {
    diagnostics,
    project: { settings, pipelines: Object.fromEntries(pipelines) },
  };
}
