import { connected } from '../connect.ts';
import { follow, reached } from '../follow.ts';
import { type CliCommand, type Target, withTarget } from '../options.ts';
import { readValues, splitPairs, typePairs } from '../values.ts';

export const run: CliCommand<Target & { input?: string }> = {
  define: (program) =>
    withTarget(program.command('run').description('Start a run, and follow it to its first question or its end.'))
      .argument('<pipeline>', "the pipeline's name")
      .argument('[name=value...]', 'inputs, typed by their fields')
      .option('--input <file>', 'a JSON file of inputs; - for standard input'),

  async run([pipeline = '', ...words], options, output) {
    const [fromFile, pairs] = [readValues(options.input), splitPairs(words)];
    const run = await connected(
      options,
      output,
      async (client) => {
        const schema =
          pairs.size > 0 ? (await client.pipelines()).find(({ name }) => name === pipeline)?.inputSchema : undefined;
        const input = { ...fromFile, ...typePairs(pairs, schema) };
        return follow(client, output, 0, (sending) => client.start(pipeline, input, sending));
      },
      'project',
    );
    return reached(run, options);
  },
};
