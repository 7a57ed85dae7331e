import type { Command } from 'commander';
import { plural } from '../../format/wording.ts';
import { freezeAndWait } from '../backups/backing-up.ts';
import { connected } from '../connect.ts';
import { type CliCommand, commandLine, type Target, wholeNumber, withTarget } from '../options.ts';

const DEFAULT_WAIT_SECONDS = 60;

export const waitMsOf = ({ wait = DEFAULT_WAIT_SECONDS }: { wait?: number }): number => wait * 1000;

export function withWait(command: Command): Command {
  return command.option(
    '--wait <seconds>',
    `how long a freeze waits for calls in flight (default: ${DEFAULT_WAIT_SECONDS})`,
    wholeNumber(0, 86_400),
  );
}

export function stillInFlight(count: number): string {
  return `Still in flight: ${plural(count, 'call')}, jobs included. A restored copy would repeat each, unless it is \`at_most_once\`.`;
}

export const freeze: CliCommand<Target & { wait?: number }> = {
  define: (program) =>
    withWait(withTarget(program.command('freeze').description('Refuse all writes, and stop timers and calls.'))),

  async run(_args, options, output) {
    const result = await connected(options, output, (client) =>
      freezeAndWait(client, waitMsOf(options), (line) => output.progress(line)),
    );
    const [since, thaw] = [`Frozen since ${result.frozenAt}.`, commandLine(['thaw'], options)];
    if (result.inFlight === 0)
      return { kind: 'done', result, text: `${since} Nothing is in flight.`, nextSteps: [thaw] };
    return {
      kind: 'error',
      code: 'STILL_IN_FLIGHT',
      message: `${since} ${stillInFlight(result.inFlight)}`,
      hints: ['Run this again to go on waiting.', `It stays frozen until: ${thaw}`],
      result,
    };
  },
};
