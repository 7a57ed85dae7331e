import { connected } from '../connect.ts';
import { offeredRun } from '../offers.ts';
import { type CliCommand, type Target, withTarget } from '../options.ts';
import { describeRun } from '../output/describe.ts';

export const show: CliCommand<Target> = {
  define: (program) =>
    withTarget(program.command('show').description('Show a run and its open requests.')).argument(
      '<run>',
      "the run's id: run_…",
    ),

  async run([runId = ''], options, output) {
    const run = offeredRun(await connected(options, output, (client) => client.get(runId)), options);
    return { kind: 'done', result: run, run, text: describeRun(run) };
  },
};
