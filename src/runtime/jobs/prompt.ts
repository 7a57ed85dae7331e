import type { Message, ModelTurn } from '../../format/models.ts';

const HEADINGS: Record<Message['role'], string> = {
  user: 'Message to you',
  assistant: 'Your earlier answer',
  tool: "A tool's result",
};

/** A command keeps nothing between turns, so each is given the whole conversation as one text. */
export function promptOf({ system, messages, schema }: ModelTurn): string {
  const said = messages.map(({ role, text }, at) => (at === 0 ? text : `# ${HEADINGS[role]}\n\n${text}`));
  const form =
    schema &&
    `# Your answer\n\nWhen you have finished, answer with only a JSON object that fits this JSON Schema:\n\n${JSON.stringify(schema)}`;
  return `${[system, ...said, form].filter(Boolean).join('\n\n')}\n`;
}
