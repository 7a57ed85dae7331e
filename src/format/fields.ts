import * as v from 'valibot';
import {
  mapSubschemas,
  type Schema,
  type SchemaObject,
  schemaKeywords,
  schemaObject,
  typeName,
} from './json-schema.ts';
import { key } from './keys.ts';

// A name is the left side of `name=value` on a command line, so it has no `=` and is no flag.
export const fieldName = v.pipe(
  v.string(),
  v.regex(/^(?!x-|-|__proto__$)[^=]{1,100}$/, 'up to 100 characters, with no = and no leading -'),
);

export const fieldKeys = {
  ...schemaKeywords,
  optional: key(v.boolean(), 'Whether the field may be left out.'),
};

/** Marks a shape whose mistakes are mistakes in a JSON Schema. */
export function schemaShape<S extends v.GenericSchema>(shape: S) {
  return v.pipe(shape, v.metadata({ diagnostic: 'invalid-schema' }));
}

export const fields = v.record(fieldName, schemaShape(v.union([typeName, v.strictObject(fieldKeys)])));
export type FieldsFile = v.InferOutput<typeof fields>;

export const graphField = v.strictObject({ name: v.string(), schema: schemaObject, optional: v.boolean() });
export type Field = v.InferOutput<typeof graphField>;

export function isRequired({ optional, schema }: Field): boolean {
  return !optional && schema.default === undefined;
}

/** The JSON Schema of an object that holds these fields. */
export function objectSchema(list: readonly Field[]): SchemaObject {
  return {
    type: 'object',
    properties: Object.fromEntries(list.map(({ name, schema }) => [name, rebase(schema, name)])),
    required: list.filter(isRequired).map((field) => field.name),
    additionalProperties: false,
  };
}

/** A field's `$ref` counts from the field; inside the object it must count from the object. */
function rebase(schema: Schema, name: string): Schema {
  if (typeof schema === 'boolean') return schema;
  const rebased = mapSubschemas(schema, (child) => rebase(child, name));
  if (schema.$ref === undefined) return rebased;
  const segment = encodeURIComponent(name.replaceAll('~', '~0').replaceAll('/', '~1'));
  return { ...rebased, $ref: `#/properties/${segment}${schema.$ref.slice(1)}` };
}
