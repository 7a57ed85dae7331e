import type { Context } from '../expression/expression.ts';
import { Fault } from '../expression/fault.ts';
import { lookUp } from '../expression/program.ts';
import { render, withinLimit } from '../expression/template.ts';
import { BUILT_INS, type Call } from '../format/actions.ts';
import type { Field } from '../format/fields.ts';
import { type Json, type JsonObject, own } from '../format/json.ts';
import { permissionsOf } from '../format/needs.ts';
import type { Invocation } from '../format/nodes/action.ts';
import { describeErrors } from '../format/problems.ts';
import { listNames } from '../format/wording.ts';
import { renderCall } from './call.ts';
import { issueCallback } from './callbacks.ts';
import type { World } from './events.ts';
import { missingFields, renderField, sortValues, withDefaults } from './form.ts';
import { asJob } from './sandbox.ts';
import type { Step, Turn } from './turn.ts';

const SHARED = ['vars', 'run', 'now'];

/** What an action's file or a skill sees: its own input, and nothing of the pipeline's nodes. */
export function withInput(input: JsonObject, { scope, budget }: Context): Context {
  return {
    budget,
    scope: (name) => (name === 'input' ? input : SHARED.includes(name) ? lookUp(scope, name) : undefined),
  };
}

/**
 * What `uses` and `with` come to: an output at once, or a call to make. Raises a Fault if they come to neither.
 * `given` stands in for `with`, and is data.
 */
export function invoke(
  invocation: Invocation,
  step: Step,
  idempotencyKey: string,
  given?: JsonObject,
): { output: Json } | { call: Call } {
  const { binding, timeoutMs, evidence } = invocation;
  let [{ uses, with: input }, context]: [Pick<Invocation, 'uses' | 'with'>, Context] = [invocation, step];
  const called = (rendered: Pick<Call, 'uses' | 'with' | 'withheld'>): { call: Call } => {
    const call = { ...rendered, timeoutMs, idempotencyKey };
    return { call: own(BUILT_INS, call.uses)?.onRunner ? asJob(call, step.turn, evidence) : call };
  };
  requireToUse(invocation, step.turn);
  if (binding !== undefined) {
    const checked = checkedInput(uses, binding.input, given ?? (render(input, step) as JsonObject), step);
    if (binding.builtIn === undefined) return called({ uses, with: checked, withheld: [] });
    ({ uses, with: input } = binding.builtIn);
    context = withInput(checked, step);
  } else if (given !== undefined) return called({ uses, with: given, withheld: [] });
  if (!own(BUILT_INS, uses)?.calls) return { output: render(input, context) };
  const { scope, budget } = context;
  return called(renderCall(uses, input, { scope, budget, callback: (target) => issueCallback(step, target) }));
}

/** A predicate, if the actor lacks any of them. */
export function lackingPermissions(needed: readonly string[], actor: string, world: World): string | undefined {
  if (needed.length === 0) return undefined;
  const held: readonly string[] = world.principals.get(actor)?.permissions ?? [];
  const lacking = needed.filter((permission) => !held.includes(permission));
  if (lacking.length === 0) return undefined;
  const [noun, pronoun] = lacking.length === 1 ? ['permission', 'it'] : ['permissions', 'them'];
  return `needs the ${noun} ${listNames(lacking)}, and the run acts as ${actor}, who does not have ${pronoun}`;
}

export function requireToUse(used: Pick<Invocation, 'uses' | 'binding' | 'agent'>, turn: Turn): void {
  requirePermissions(`The action ${used.uses}`, permissionsOf(used), turn);
}

/** Judged now and not when the run began, so that taking a role away stops runs that are under way. */
export function requirePermissions(subject: string, needed: readonly string[], { head, world }: Turn): void {
  const actor = head.actsAs ?? head.startedBy;
  const lacking = lackingPermissions(needed, actor, world);
  if (lacking === undefined) return;
  throw new Fault(
    'PERMISSION_DENIED',
    `${subject} ${lacking}.`,
    // A trigger holds no roles, and a retry goes on as whoever the run began as.
    actor.startsWith('trigger:')
      ? 'Give the trigger a `run_as` for later runs. A retry of this one fails again: fork it as someone who has the permission.'
      : `Give ${actor} a role that has what is missing.`,
  );
}

export function checkedInput(
  name: string,
  declared: readonly Field[] | undefined,
  given: JsonObject,
  step: Step,
): JsonObject {
  withinLimit(given, '`with`');
  if (declared === undefined) return given;
  const fields = declared.map((field) => renderField(field, step));
  const errors = [
    ...missingFields(fields, given).map((field) => ({ field, message: 'is missing' })),
    ...sortValues(fields, given, step.budget).errors,
  ];
  if (errors.length === 0) return withDefaults(fields, given);
  throw new Fault(
    'INVALID_INPUT',
    `\`with\` does not fit the input of ${name}: ${describeErrors(errors)}.`,
    "Compare it with the action's `input`.",
  );
}
