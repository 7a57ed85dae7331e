import { render } from '../expression/template.ts';
import { BUILT_INS, type Call } from '../format/actions.ts';
import { type Json, own } from '../format/json.ts';
import type { Invocation } from '../format/nodes/action.ts';
import { renderCall } from './call.ts';
import { issueCallback } from './callbacks.ts';
import type { Step } from './turn.ts';

/** What `uses` and `with` come to: an output at once, or a call to make. Raises a Fault if they come to neither. */
export function invoke(
  { uses, with: input, timeoutMs }: Invocation,
  step: Step,
  idempotencyKey: string,
): { output: Json } | { call: Call } {
  if (!own(BUILT_INS, uses)?.calls) return { output: render(input, step) };
  const rendered = renderCall(uses, input, { ...step, callback: (target) => issueCallback(step, target) });
  return { call: { ...rendered, timeoutMs, idempotencyKey } };
}
