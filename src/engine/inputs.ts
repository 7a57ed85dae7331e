import { withinLimit } from '../expression/template.ts';
import type { JsonObject } from '../format/json.ts';
import { listNames } from '../format/wording.ts';
import { defaultsOf, missingFields, renderField, withDefaults } from './form.ts';
import type { Ending } from './nodes/behaviour.ts';
import { ask } from './requests.ts';
import { CELLS } from './state.ts';
import type { Step } from './turn.ts';

/** Fills in the input's defaults, or asks for everything that is missing in one request. */
export function gatherInputs(step: Step, given: JsonObject): Ending | undefined {
  const { graph } = step.turn.world;
  const fields = (graph.input ?? [])
    .filter(({ name }) => !Object.hasOwn(given, name))
    .map((field) => renderField(field, step));
  const missing = missingFields(fields, given);
  if (missing.length === 0) {
    step.turn.set(CELLS.input, withDefaults(fields, given));
    return { outcome: 'answered' };
  }
  const message = `${graph.name} needs ${listNames(missing)} to start.`;
  return ask(
    {
      inputType: 'input',
      message,
      fields,
      recommended: defaultsOf(fields),
      audience: { owner: step.turn.head.startedBy },
    },
    {},
    step,
  );
}

export function supplyInputs({ turn }: Step, values: JsonObject, by: string): Ending {
  turn.set(CELLS.input, withinLimit({ ...turn.get(CELLS.input), ...values }, "The run's input"));
  return { outcome: 'answered', by };
}
