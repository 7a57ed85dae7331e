import { methodOf } from '../engine/calls/http-request.ts';
import { type Call, maskedInput } from '../format/actions.ts';
import type { JsonObject } from '../format/json.ts';
import type { ModelTurn } from '../format/models.ts';
import type { Proposal } from '../format/sandbox.ts';

/** The texts of a model's turn. */
export const PROSE = ['system', 'prompt', 'latest'];

/** The keys of those calls that are not seen as their `with`. */
export const SEEN_KEYS: { readonly [uses: string]: readonly string[] } = {
  agent: ['provider', 'model', 'tools', ...PROSE],
  'change-request': ['title', 'body', 'base', 'draft', 'objective', 'plan', 'files', 'evidence', 'approvals'],
};

/** What a call is sent, with secrets masked, and without the hashes and schemas that no reader could check. */
export function seenInput(call: Call): JsonObject {
  const input = maskedInput(call);
  if (call.uses === 'http') return { ...input, method: methodOf(input) };
  if (call.uses === 'agent') {
    const { provider, model, tools, system, messages } = input as ModelTurn;
    const [prompt, latest] = [messages[0]?.text ?? '', messages.at(-1)?.text ?? ''];
    return { provider, model, tools: tools.map(({ name }) => name), system, prompt, latest };
  }
  if (call.uses !== 'change-request') return input;
  const { at: _, snapshot, evidence, approvals, ...texts } = input as Proposal;
  return {
    ...texts,
    files: snapshot?.changedFiles ?? [],
    evidence: evidence.map(({ name }) => name),
    approvals: approvals.map(({ node, by }) => ({ node, by })),
  };
}
