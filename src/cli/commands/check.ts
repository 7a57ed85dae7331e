import { plural } from '../../format/wording.ts';
import { CliFailure } from '../failure.ts';
import { type CliCommand, withDir } from '../options.ts';
import { loadProject } from '../project-folder.ts';

export const check: CliCommand<{ dir: string }> = {
  define: (program) =>
    withDir(program.command('check').description('Compile the project, and report every mistake at once.')),

  async run(_args, { dir }, output) {
    const pipelines = Object.values(loadProject(dir, output).pipelines).map(({ name, version }) => ({ name, version }));
    // A check that passes on the wrong folder would keep CI green for ever.
    if (pipelines.length === 0) {
      throw new CliFailure(
        'NO_PIPELINES',
        `${dir} holds no pipelines.`,
        'Add a .yaml file, or name the project folder with --dir.',
      );
    }
    return { kind: 'done', result: { pipelines }, text: `No errors in ${plural(pipelines.length, 'pipeline')}.` };
  },
};
