import type { ConversationOptions } from '../conversation.ts';

/** How a pipeline is to be run. */
export interface Execution extends ConversationOptions {
  readonly confirm?: true;
  readonly dryRun?: boolean;
  readonly skipExisting?: boolean;
  /** The file and the `name=value` words that gave its inputs, for a hint that repeats the command. */
  readonly input?: string;
  readonly words?: readonly string[];
}

/** What is to become of a draft. It is kept while the draft waits for an answer. */
export interface Intent {
  readonly folder: string;
  readonly force?: boolean;
  readonly execute?: Pick<Execution, 'yes' | 'confirm' | 'dryRun' | 'skipExisting'> & {
    readonly words: readonly string[];
  };
}
