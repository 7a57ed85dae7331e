import type { CallToolResult } from '@modelcontextprotocol/server';
import { hasEnded, type ProblemDocument, type RunState } from '../../format/api/documents.ts';
import type { Desk } from './desk.ts';

export const HOW_TO_REPLY =
  "Follow the request's `guidance`, but send the answer with the tool `reply`: its `id` as `requestId`, all `values` at once, and its `digest` if it has one.";

/** As text too, since many clients show a model nothing else. */
export function documentResult(document: Record<string, unknown>): CallToolResult {
  return { content: [{ type: 'text', text: JSON.stringify(document) }], structuredContent: document };
}

export function problemResult(document: ProblemDocument): CallToolResult {
  return { ...documentResult(document), isError: true };
}

export function runResult({ gate, presenter }: Desk, run: RunState, nextStep?: string): CallToolResult {
  const mayRead = gate.may('read');
  return documentResult({ ...presenter.run(run), nextStep: nextStep ?? nextStepOf(run, mayRead) });
}

function nextStepOf({ status, requests }: RunState, mayRead: boolean): string {
  if (status === 'completed') return 'The run has completed, and `output` is its result.';
  if (hasEnded(status)) {
    return `The run has ended as ${status}, without completing. Tell your user, with any \`error\`.`;
  }
  if (requests.some(({ canReply }) => canReply)) return `The run waits for an answer to \`requests\`. ${HOW_TO_REPLY}`;
  const state = status === 'needs_input' ? 'waits for somebody else to answer' : 'has not ended yet';
  if (!mayRead) {
    return `The run ${state}. Do not start it again. You may not read runs, so give your user its \`id\`. \`list_requests\` shows any question that it has for you later.`;
  }
  return `The run ${state}. Do not start it again. Call \`get_run\` with its \`id\`, its \`seq\` as \`after\`, and \`wait\`.`;
}
