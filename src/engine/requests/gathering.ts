import { attempt, Fault } from '../../expression/fault.ts';
import { canonical, type JsonObject } from '../../format/json.ts';
import { invalidInput, problem } from '../../format/problems.ts';
import { listNames } from '../../format/text/wording.ts';
import { CELLS, type Request } from '../cells.ts';
import type { Reply } from '../events.ts';
import type { Ending } from '../nodes/behaviour.ts';
import { behaviourAt } from '../nodes/index.ts';
import type { Step } from '../turn.ts';
import { activeFields, inactiveFields } from './conditions.ts';
import { missingFields, refuseIfTooLarge, sortValues, withDefaults } from './form.ts';
import { supplyInputs } from './inputs.ts';
import type { Receipt } from './reply.ts';

/** Adds a reply to what a request has collected, and says whether that settles it. */
export function gather(before: Request, { values = {}, cancel, caller: { name: by } }: Reply, step: Step): Receipt {
  if (cancel) return { request: before, settle: () => ({ outcome: 'cancelled', by }) };
  const { valid: fitting, errors } = sortValues(before.fields, values, step.budget);
  // A choice is made by whoever sends it, so it is not left for the next reply to complete.
  const isChoice = before.inputType === 'decision' || before.inputType === 'recovery';
  const valid = isChoice && errors.length > 0 ? {} : fitting;
  const collected = { ...before.collected, ...valid };
  const given = before.inputType === 'input' ? step.turn.get(CELLS.input(step.visit.scope)) : {};
  const tooLarge = refuseIfTooLarge({ ...given, ...withDefaults(before.fields, collected) }, 'The answers together');
  if (tooLarge) return { problem: tooLarge };
  // With a budget of its own: an answer that is too costly to check must not use up this one.
  const inactive = attempt(() => inactiveFields(before.fields, collected, step.turn.step(step.visit)));
  if (inactive instanceof Fault) {
    const refused = problem('INVALID_INPUT', inactive.message, 'Nothing was kept. Send other values.');
    return { problem: { ...refused, errors: [{ field: '', message: inactive.message }] } };
  }

  const request = { ...before, collected, inactive };
  const changed = canonical(collected) !== canonical(before.collected);
  if (errors.length === 0) return judge(request, valid, changed, by);
  const hint = isChoice
    ? 'Nothing was kept. Send your choice again, with its values corrected.'
    : 'Valid fields were kept. Send the others again, corrected.';
  return { ...(changed && { request, values: valid }), problem: invalidInput(errors, hint) };
}

/** After a valid reply the request is answered, waits for more, or has run out of patience. */
function judge(request: Request, values: JsonObject, changed: boolean, by: string): Receipt {
  const { collected, inactive, patience } = request;
  const receipt = { request, values };
  const fields = activeFields(request);
  const answers = withDefaults(
    fields,
    Object.fromEntries(Object.entries(collected).filter(([name]) => !inactive?.includes(name))),
  );
  const missing = missingFields(fields, collected);
  if (missing.length === 0) return { ...receipt, settle: (settling) => answer(request, settling, answers, by) };
  if (patience === undefined) return changed ? receipt : {};
  if (patience.roundsLeft > 1 && (changed || !patience.allowPartial)) {
    return { ...receipt, request: { ...request, patience: { ...patience, roundsLeft: patience.roundsLeft - 1 } } };
  }
  const failure = {
    code: 'INCOMPLETE',
    message: `The question ended without ${listNames(missing)}.`,
    hints: ['Route the `incomplete` outcome.'],
  };
  return { ...receipt, settle: () => ({ outcome: 'incomplete', output: answers, by, failure }) };
}

function answer({ inputType }: Request, step: Step, values: JsonObject, by: string): Ending | undefined {
  if (inputType === 'input') return supplyInputs(step, values, by);
  const { node, behaviour } = behaviourAt(step);
  if (behaviour.answer === undefined) throw new Error(`a ${node.type} node has no answers to take`);
  const ending = behaviour.answer(node, step, values, by);
  return ending && { ...ending, by };
}
