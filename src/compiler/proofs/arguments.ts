import { Budget } from '../../expression/budget.ts';
import { attempt, Fault } from '../../expression/fault.ts';
import { isTemplate } from '../../expression/template.ts';
import { validate } from '../../expression/validate.ts';
import type { Field } from '../../format/fields.ts';
import { isObject, type Json, type Path } from '../../format/json.ts';
import { suggest } from '../../format/wording.ts';
import type { Flow } from './flow.ts';
import { describeType, kindsOf } from './types.ts';
import type { Typing } from './typing.ts';

/** What calls, the team's own actions and triggers are given fits the fields that they declare. */
export function checkArguments(flow: Flow, typing: Typing, input: readonly Field[] | undefined): void {
  const { source, base, graph } = flow.subject;
  const check = (
    path: Path,
    given: Json | undefined,
    fields: readonly Field[] | undefined,
    isTrigger = false,
  ): void => {
    if (!isObject(given) || fields === undefined) return;
    for (const [name, value] of Object.entries(given)) {
      const field = fields.find((each) => each.name === name);
      const at = [...path, name];
      if (field === undefined && isTrigger) {
        source.report(source.key(at), {
          code: 'unknown-field',
          message: `the pipeline has no input \`${name}\``,
          hint: suggest(
            name,
            fields.map((each) => each.name),
          ),
        });
      }
      const flaw = field && flawOf(value, field, flow, typing);
      if (flaw) {
        source.report(source.value(at), {
          code: 'type-mismatch',
          message: `\`${name}\` ${flaw}`,
          hint: 'compare it with the field that it is given to',
        });
      }
    }
  };
  for (const [name, trigger] of Object.entries(graph.triggers)) {
    check(['triggers', name, 'input'], trigger.input, input, true);
  }
  for (const [id, node] of Object.entries(graph.nodes)) {
    if (node.type === 'call') check([...base, id, 'with'], node.with, typing.callees.get(node.pipeline)?.input);
    if (node.type !== 'action') continue;
    check([...base, id, 'with'], node.with, node.binding?.input ?? (node.uses === 'set' ? node.output : undefined));
    check([...base, id, 'undo', 'with'], node.undo?.with, node.undo?.binding?.input);
  }
}

function flawOf(value: Json, { schema }: Field, flow: Flow, typing: Typing): string | undefined {
  if (!isTemplate(JSON.stringify(value))) {
    const found = attempt(() => validate(value, schema, new Budget())[0]);
    return found instanceof Fault ? undefined : found && [found.path.join('.'), found.message].join(' ').trim();
  }
  const [type, kinds] = [typing.rendered(value, flow), kindsOf(schema)];
  if (type.kind === 'dyn' || kinds.length === 0 || kinds.includes(type.kind)) return undefined;
  return `must be ${kinds.map((kind) => describeType({ kind })).join(' or ')}, and this is ${describeType(type)}`;
}
