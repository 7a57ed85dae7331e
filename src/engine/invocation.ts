import { Fault } from '../expression/fault.ts';
import { render, withinLimit } from '../expression/template.ts';
import { BUILT_INS, type Call } from '../format/actions.ts';
import { type Json, type JsonObject, own } from '../format/json.ts';
import type { Invocation } from '../format/nodes/action.ts';
import { describeErrors } from '../format/problems.ts';
import { listNames } from '../format/wording.ts';
import { renderCall } from './call.ts';
import { issueCallback } from './callbacks.ts';
import { missingFields, renderField, sortValues, withDefaults } from './form.ts';
import type { Step } from './turn.ts';

type Binding = NonNullable<Invocation['binding']>;

/** What `uses` and `with` come to: an output at once, or a call to make. Raises a Fault if they come to neither. */
export function invoke(invocation: Invocation, step: Step, idempotencyKey: string): { output: Json } | { call: Call } {
  const { binding, timeoutMs } = invocation;
  let [{ uses, with: input }, { scope }]: [Pick<Invocation, 'uses' | 'with'>, Step] = [invocation, step];
  requirePermissions(invocation, step);
  if (binding !== undefined) {
    const given = checkedInput(invocation, binding, step);
    if (binding.builtIn === undefined) return { call: { uses, with: given, withheld: [], timeoutMs, idempotencyKey } };
    ({ uses, with: input } = binding.builtIn);
    scope = { input: given, vars: scope.vars, run: scope.run, now: scope.now };
  }
  const context = { scope, budget: step.budget, callback: (target: string) => issueCallback(step, target) };
  if (!own(BUILT_INS, uses)?.calls) return { output: render(input, context) };
  return { call: { ...renderCall(uses, input, context), timeoutMs, idempotencyKey } };
}

/** Judged now and not when the run began, so that taking a role away stops runs that are under way. */
export function requirePermissions({ uses: name, binding }: Invocation, { turn }: Step): void {
  if (binding === undefined) return;
  const actor = turn.head.actsAs ?? turn.head.startedBy;
  const held: readonly string[] = turn.world.principals.get(actor)?.permissions ?? [];
  const lacking = binding.permissions.filter((permission) => !held.includes(permission));
  if (lacking.length === 0) return;
  throw new Fault(
    'PERMISSION_DENIED',
    `The action ${name} needs the permission ${listNames(lacking)}, and the run acts as ${actor}, who does not have it.`,
    // A trigger holds no roles, and a retry goes on as whoever the run began as.
    actor.startsWith('trigger:')
      ? 'Give the trigger a `run_as` for later runs. A retry of this one fails again: fork it as someone who has the permission.'
      : `Give ${actor} a role that has it.`,
  );
}

function checkedInput({ uses, with: written }: Invocation, binding: Binding, step: Step): JsonObject {
  const given = withinLimit(render(written, step) as JsonObject, '`with`');
  if (binding.input === undefined) return given;
  const fields = binding.input.map((field) => renderField(field, step));
  const errors = [
    ...missingFields(fields, given).map((field) => ({ field, message: 'is missing' })),
    ...sortValues(fields, given, step.budget).errors,
  ];
  if (errors.length === 0) return withDefaults(fields, given);
  throw new Fault(
    'INVALID_INPUT',
    `\`with\` does not fit the input of ${uses}: ${describeErrors(errors)}.`,
    "Compare it with the action's `input`.",
  );
}
