import type { EventDocument } from '../../format/documents.ts';
import { connected } from '../connect.ts';
import { type CliCommand, type Target, withTarget } from '../options.ts';
import { logLine } from '../output/describe.ts';

export const logs: CliCommand<Target> = {
  define: (program) =>
    withTarget(program.command('logs').description("Print a run's journal.")).argument('<run>', "the run's id: run_…"),

  async run([runId = ''], options, output) {
    const events: EventDocument[] = [];
    await connected(options, output, async (client) => {
      for (
        let page = await client.events(runId);
        page.events.length > 0;
        page = await client.events(runId, { after: page.cursor })
      ) {
        events.push(...page.events);
      }
    });
    return { kind: 'done', result: { events }, text: events.map(logLine).join('\n') };
  },
};
