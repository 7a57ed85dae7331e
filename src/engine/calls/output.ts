import type { Context } from '../../expression/expression.ts';
import type { Field } from '../../format/files/fields.ts';
import { isObject, type Json, type JsonObject } from '../../format/json.ts';
import { describeErrors } from '../../format/problems.ts';
import { err, ok, type Result } from '../../format/result.ts';
import { errorsOf, missingErrors, renderField, withDefaults } from '../requests/form.ts';

/** A result with the defaults of its declared fields, or why it does not fit them. It may hold more. */
export function fitted(declared: readonly Field[], result: Json, context: Context): Result<JsonObject, string> {
  if (!isObject(result)) return err('it is not an object');
  const fields = declared.map((field) => renderField(field, context));
  const errors = [
    ...missingErrors(fields, result),
    ...fields.flatMap((field) =>
      Object.hasOwn(result, field.name) ? errorsOf(field, result[field.name] as Json, context.budget) : [],
    ),
  ];
  return errors.length > 0 ? err(describeErrors(errors)) : ok(withDefaults(fields, result));
}
