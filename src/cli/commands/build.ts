import { mkdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { plural } from '../../format/wording.ts';
import { writeBundle } from '../bundle.ts';
import { makeStateFolder } from '../local/state-lock.ts';
import { type CliCommand, type Folders, withFolders } from '../options.ts';
import { loadProject } from '../project-folder.ts';

export const build: CliCommand<Folders> = {
  define: (program) =>
    withFolders(
      program
        .command('build')
        .description('Write the Worker and the compiled graphs into build/ in the state folder, for Wrangler.'),
    ),

  async run(_args, { dir, state }, output) {
    const project = loadProject(dir, output);
    const folder = join(state, 'build');
    makeStateFolder(state);
    writeBundle(folder, project);
    rmSync(join(folder, 'graphs'), { recursive: true, force: true });
    mkdirSync(join(folder, 'graphs'));
    const graphs = Object.values(project.pipelines);
    for (const graph of graphs) {
      writeFileSync(join(folder, 'graphs', `${graph.name}.json`), `${JSON.stringify(graph, null, 2)}\n`);
    }
    const result = {
      main: join(folder, 'index.js'),
      pipelines: graphs.map(({ name, version }) => ({ name, version })),
    };
    return { kind: 'done', result, text: `Built ${plural(graphs.length, 'pipeline')} into ${result.main}.` };
  },
};
