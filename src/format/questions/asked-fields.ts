import type { RequestState } from '../api/documents.ts';
import type { Field } from '../files/fields.ts';
import { type SchemaObject, typesOf } from '../files/json-schema.ts';
import { own } from '../json.ts';
import { type Option, optionsOf } from './options.ts';

/** More choices than this go into a menu. */
export const MOST_BUTTONS = 12;
const LONGEST_LINE = 200;

const YES_OR_NO: Option[] = [
  { value: true, label: 'Yes' },
  { value: false, label: 'No' },
];

/** The type of HTML input for a `format`. */
export const INPUT_TYPES: Readonly<Record<string, string>> = { email: 'email', uri: 'url', date: 'date' };

/** A request's fields, in order. A conditional one is as optional as it is once it applies. */
export function fieldsOf({ schema, missingFields, conditions }: RequestState): Field[] {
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

/** What a form offers to pick from, for one value. */
export function offeredBy(schema: SchemaObject): Option[] {
  const listed = optionsOf(schema);
  return listed.length === 0 && schema.type === 'boolean' ? YES_OR_NO : listed;
}

export function titleOf(name: string, { title }: SchemaObject): string {
  return title ?? name.charAt(0).toUpperCase() + name.slice(1).replaceAll('_', ' ');
}

export function isLongText({ maxLength = 0 }: SchemaObject): boolean {
  return maxLength > LONGEST_LINE;
}

/** A phone's number pad has no minus sign. */
export function inputModeOf(schema: SchemaObject): 'numeric' | 'decimal' | 'text' {
  const types = typesOf(schema);
  if ((schema.minimum ?? schema.exclusiveMinimum ?? -1) < 0) return 'text';
  return types.includes('integer') ? 'numeric' : types.includes('number') ? 'decimal' : 'text';
}

export function describeCondition(when: string): string {
  return `Only if ${when.replaceAll('fields.', '')}`;
}
