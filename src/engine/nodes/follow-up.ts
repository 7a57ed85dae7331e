import { renderText } from '../../expression/template.ts';
import { type JsonObject, own } from '../../format/json.ts';
import { listNames } from '../../format/wording.ts';
import { defaultsOf, renderField, sortValues } from '../form.ts';
import { ask } from '../requests.ts';
import { CELLS } from '../state.ts';
import type { Behaviour } from './behaviour.ts';

export const followUp: Behaviour<'follow-up'> = {
  good: 'answered',
  enter(node, step) {
    const rendered = node.fields.map((field) => renderField(field, step));
    const answers = step.turn.get(CELLS.output(step.visit.scope, step.visit.node as string)) as JsonObject | undefined;
    const earlier = answers === undefined ? {} : sortValues(rendered, answers, step.budget).valid;
    // Leaving a field out on a return visit must not put its default back over an earlier answer.
    const fields = rendered.map((field) => {
      const answer = own(earlier, field.name);
      return answer === undefined || field.schema.default === undefined
        ? field
        : { ...field, schema: { ...field.schema, default: answer } };
    });
    const message =
      node.prompt === undefined
        ? `Please give ${listNames(fields.map(({ name }) => name))}.`
        : renderText(node.prompt, step);
    return ask(
      { inputType: 'follow-up', message, fields, recommended: { ...defaultsOf(fields), ...earlier } },
      node.asking,
      step,
    );
  },

  answer: (_node, _step, values) => ({ outcome: 'answered', output: values }),
};
