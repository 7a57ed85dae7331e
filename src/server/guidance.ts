import type { RequestState } from '../format/documents.ts';
import { listNames } from '../format/wording.ts';

/** Tells a model how to put the question to its user. */
export function guidanceFor({ closed, inputType, missingFields }: RequestState): string {
  if (closed) return 'This request is closed. Read the run for what came of it.';
  const ask =
    missingFields.length > 0
      ? `Ask your user for ${listNames(missingFields)}, all at once`
      : 'Ask your user whether the recommended values will do';
  const decide = inputType === 'approval' ? ' Show them `show`, and do not decide for them.' : '';
  return `${ask}, using \`message\` and \`schema\`.${decide} Then send the answers as \`values\` to \`resumeUrl\`.`;
}
