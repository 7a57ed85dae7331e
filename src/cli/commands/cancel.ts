import { connected } from '../connect.ts';
import { type CliCommand, commandLine, type Target, withTarget } from '../options.ts';

export const cancel: CliCommand<Target> = {
  define: (program) =>
    withTarget(program.command('cancel').description('End a run, with its open requests and calls.')).argument(
      '<run>',
      "the run's id: run_…",
    ),

  async run([runId = ''], options, output) {
    const run = await connected(options, output, (client) => client.cancel(runId));
    return {
      kind: 'done',
      result: run,
      run,
      text: `${run.id} is cancelled.`,
      nextSteps: [commandLine(['logs', run.id], options)],
    };
  },
};
