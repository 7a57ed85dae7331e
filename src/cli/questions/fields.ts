import { Budget } from '../../expression/budget.ts';
import { compileExpression, holds } from '../../expression/expression.ts';
import { attempt } from '../../expression/fault.ts';
import type { RequestDocument } from '../../format/documents.ts';
import type { Field } from '../../format/fields.ts';
import { type Json, type JsonObject, own } from '../../format/json.ts';
import { type SchemaObject, typesOf } from '../../format/json-schema.ts';

/** A request's fields, in order. A conditional one is as optional as it is once it applies. */
export function fieldsOf({ schema, missingFields, conditions }: RequestDocument): Field[] {
  return Object.entries(schema.properties ?? {}).map(([name, field]) => ({
    name,
    schema: typeof field === 'object' ? field : {},
    optional: !missingFields.includes(name) && !own(conditions, name)?.required,
  }));
}

/** The schema that holds a field's choices: for a list, that of its items. */
export function choosable(schema: SchemaObject): SchemaObject {
  return typesOf(schema).includes('array') && typeof schema.items === 'object' ? schema.items : schema;
}

/**
 * The fields that apply once `draft` is sent. Asking the server would take a reply, which may close the request or use
 * up a round, so a condition on answers alone is judged here. For any other, the server's last word stands.
 */
export function applicableFields(request: RequestDocument, draft: JsonObject): Field[] {
  const fields = fieldsOf(request);
  const defaults = fields.flatMap(({ name, schema }) => (schema.default === undefined ? [] : [[name, schema.default]]));
  const answers: Record<string, Json> = { ...Object.fromEntries(defaults), ...request.collected, ...draft };
  return fields.filter(({ name }) => {
    const condition = own(request.conditions, name);
    if (condition === undefined) return true;
    const applies = compileExpression(condition.when).references.every(({ root }) => root === 'fields')
      ? attempt(() => holds(condition.when, { scope: { fields: answers }, budget: new Budget() })) === true
      : condition.applies;
    if (!applies) delete answers[name];
    return applies;
  });
}
