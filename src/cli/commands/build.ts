import { plural } from '../../format/text/wording.ts';
import { writeBuild } from '../bundle.ts';
import { type CliCommand, type Folders, withFolders } from '../options.ts';
import { loadProject } from '../project/project-folder.ts';

export const build: CliCommand<Folders> = {
  define: (program) =>
    withFolders(
      program
        .command('build')
        .description('Write the Worker and the compiled graphs into build/ in the state folder, for Wrangler.'),
    ),

  async run(_args, { dir, state }, output) {
    const result = writeBuild(state, loadProject(dir, output));
    return { kind: 'done', result, text: `Built ${plural(result.pipelines.length, 'pipeline')} into ${result.main}.` };
  },
};
