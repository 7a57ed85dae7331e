import { connected } from '../connect.ts';
import { CliFailure, USAGE } from '../failure.ts';
import { follow, ifPermitted, reached } from '../follow.ts';
import { type CliCommand, type Target, withTarget } from '../options.ts';
import { readValues, splitPairs, typePairs } from '../values.ts';

export const reply: CliCommand<Target & { input?: string; cancel?: true; digest?: string }> = {
  define: (program) =>
    withTarget(
      program.command('reply').description('Answer a request, and follow the run to its next question or its end.'),
    )
      .argument('<request>', "the request's id: req_…")
      .argument('[name=value...]', 'answers, typed by their fields; none accepts the defaults')
      .option('--input <file>', 'a JSON file of answers; - for standard input')
      .option('--cancel', 'decline to answer')
      .option('--digest <digest>', 'for an approval, the digest of what you reviewed'),

  async run([requestId = '', ...words], options, output) {
    const { cancel, digest, input } = options;
    if (cancel && (words.length > 0 || input)) {
      throw new CliFailure(USAGE, '--cancel takes no answers.', 'Give one or the other.');
    }
    const [fromFile, pairs] = [readValues(input), splitPairs(words)];
    const run = await connected(options, output, async (client) => {
      const { schema, runId } = await client.request(requestId);
      const before = await ifPermitted(client.get(runId));
      const body = cancel ? { cancel } : { values: { ...fromFile, ...typePairs(pairs, schema) }, digest };
      return follow(client, output, before?.seq ?? 0, (sending) => client.reply(requestId, body, sending));
    });
    return reached(run, options);
  },
};
