import { randomUUID } from 'node:crypto';
import type { Client, SendOptions } from '../../client/client.ts';
import { hasEnded, type RunDocument } from '../../format/documents.ts';
import { connected } from '../connect.ts';
import { Conversation, type ConversationOptions } from '../conversation.ts';
import { offeredRun } from '../offers.ts';
import { type CliCommand, commandLine, runCommand, type Target, withYes } from '../options.ts';
import { undoFailures } from '../output/describe.ts';

interface Order {
  readonly define: CliCommand<Target>['define'];
  send(client: Client, runId: string, sending: SendOptions, words: string[]): Promise<RunDocument>;
  says(run: RunDocument): string;
  /** The command to offer next. */
  readonly next: string;
}

/** A command that is done once the server has taken it. */
function order({ define, send, says, next }: Order): CliCommand<Target> {
  return {
    define,
    async run([runId = '', ...words], options, output) {
      // The request is repeated after a reconnect.
      const sending = { idempotencyKey: randomUUID() };
      const run = offeredRun(
        await connected(options, output, (client) => send(client, runId, sending, words)),
        options,
      );
      for (const failure of undoFailures(run)) output.notice(failure);
      const nextSteps = [commandLine([next, run.id], options)];
      return { kind: 'done', result: run, run, text: `${run.id} ${says(run)}.`, nextSteps };
    },
  };
}

/** A command that sets a run going again, and follows it. */
function restart(name: 'resume' | 'retry', description: string): CliCommand<ConversationOptions> {
  return {
    define: (program) => withYes(runCommand(program, name, description)),
    run: ([runId = ''], options, output) =>
      connected(options, output, async (client, link) => {
        const conversation = new Conversation(client, link, output, options);
        await conversation.join(runId);
        return conversation.carryOn(await conversation.send((sending) => client.operate(runId, name, sending)));
      }),
  };
}

export const cancel = order({
  define: (program) => runCommand(program, 'cancel', 'End a run, with its open requests and calls.'),
  send: (client, runId, sending) => client.operate(runId, 'cancel', sending),
  says: ({ status }) => (hasEnded(status) ? `is ${status}` : 'is being cancelled, and ends once it is undone'),
  next: 'logs',
});

export const pause = order({
  define: (program) => runCommand(program, 'pause', 'Stop new steps of a run. Calls in flight finish.'),
  send: (client, runId, sending) => client.operate(runId, 'pause', sending),
  says: () => 'is paused',
  next: 'resume',
});

export const say = order({
  define: (program) =>
    runCommand(program, 'say', 'Post a message to a live run.').argument(
      '<text>',
      'what later nodes see in run.messages',
    ),
  send: (client, runId, sending, [text = '']) => client.say(runId, text, sending),
  says: () => 'has the message',
  next: 'show',
});

export const resume = restart('resume', 'Let a paused run go on, and follow it.');
export const retry = restart('retry', 'Take a failed run on from the node that failed, and follow it.');
