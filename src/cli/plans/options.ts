import type { ConversationOptions } from '../runs/conversation.ts';

/** How a pipeline is to be run. */
export interface Execution extends ConversationOptions {
  readonly confirm?: true;
  readonly dryRun?: boolean;
  readonly skipExisting?: boolean;
  /** The file and the `name=value` words that gave its inputs, for a hint that repeats the command. */
  readonly input?: string;
  readonly words?: readonly string[];
}
