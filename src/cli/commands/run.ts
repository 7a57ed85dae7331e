import { connected } from '../connect.ts';
import { Conversation, type ConversationOptions } from '../conversation.ts';
import { type CliCommand, withTarget, withYes } from '../options.ts';
import { readValues, splitPairs, typePairs } from '../values.ts';

export const run: CliCommand<ConversationOptions & { input?: string }> = {
  define: (program) =>
    withYes(
      withTarget(program.command('run').description('Start a run, and follow it. On a terminal, ask its questions.')),
    )
      .argument('<pipeline>', "the pipeline's name")
      .argument('[name=value...]', 'inputs, typed by their fields')
      .option('--input <file>', 'a JSON file of inputs; - for standard input'),

  async run([pipeline = '', ...words], options, output) {
    const [fromFile, pairs] = [readValues(options.input), splitPairs(words)];
    return connected(
      options,
      output,
      async (client, link) => {
        const schema =
          pairs.size > 0 ? (await client.pipelines()).find(({ name }) => name === pipeline)?.inputSchema : undefined;
        const input = { ...fromFile, ...typePairs(pairs, schema) };
        const conversation = new Conversation(client, link, output, options);
        return conversation.carryOn(await conversation.send((sending) => client.start(pipeline, input, sending)));
      },
      'project',
    );
  },
};
