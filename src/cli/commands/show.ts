import { type CliCommand, runCommand, type Target } from '../options.ts';
import { describeRun } from '../output/describe.ts';
import { connected } from '../runs/connect.ts';
import { offeredRun, wayOn } from '../runs/offers.ts';

export const show: CliCommand<Target> = {
  define: (program) => runCommand(program, 'show', 'Show a run and its open requests.'),

  async run([runId = ''], options, output) {
    const run = offeredRun(await connected(options, output, (client) => client.get(runId)), options);
    return { kind: 'done', result: run, run, text: describeRun(run), nextSteps: wayOn(run, options) };
  },
};
