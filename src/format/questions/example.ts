import type { RequestState } from '../api/documents.ts';
import { type Schema, type SchemaObject, typesOf } from '../files/json-schema.ts';
import { type Json, type JsonObject, own } from '../json.ts';
import type { Problem } from '../problems.ts';
import { optionsOf } from './options.ts';

const LONGEST_PLACEHOLDER = 200;
const LONGEST_SUGGESTION = 500;
const MOST_ITEMS = 5;

const BY_FORMAT: Record<string, string> = {
  date: '2030-01-31',
  time: '09:00:00Z',
  'date-time': '2030-01-31T09:00:00Z',
  duration: 'P1D',
  email: 'name@example.com',
  hostname: 'example.com',
  ipv4: '192.0.2.1',
  ipv6: '2001:db8::1',
  uri: 'https://example.com',
  uuid: '00000000-0000-4000-8000-000000000000',
  'json-pointer': '/example',
};

export type Refused = Pick<Problem, 'tried' | 'errors'>;

/** Values for all that is still missing, which fit the schema wherever one can be made up from it. */
export function exampleValues(
  { missingFields, recommended, collected, schema, inputType, conditions = {} }: RequestState,
  { tried, errors = [] }: Refused = {},
): JsonObject {
  // After a refused revision or rejection, what is pasted next must not approve.
  if (inputType === 'approval' && tried !== undefined && tried.choice !== 'approve') {
    return optionsOf(schema.properties?.choice).some(({ value }) => value === tried.choice)
      ? { choice: tried.choice as string, comment: 'Say why' }
      : { choice: 'CHOICE' };
  }
  // Left out, a refused field would quietly take its default.
  const refused = Object.keys(schema.properties ?? {}).filter((name) =>
    errors.some(({ field }) => field === name || field.startsWith(`${name}.`)),
  );
  // A spent budget's first choice takes a figure, without which the example would settle nothing.
  const first = missingFields.includes('choice') && optionsOf(schema.properties?.choice)[0]?.value;
  const brought = Object.keys(conditions).filter(
    (name) => inputType === 'recovery' && conditions[name]?.when === `fields.choice == '${first}'`,
  );
  const wanted = [...new Set([...missingFields, ...brought, ...refused])];
  const names = wanted.length > 0 ? wanted : Object.keys(recommended).filter((name) => !Object.hasOwn(collected, name));
  return Object.fromEntries(
    names.flatMap((name) => {
      const earlier = own(recommended, name);
      if (earlier !== undefined && JSON.stringify(earlier).length <= LONGEST_SUGGESTION) return [[name, earlier]];
      return wanted.includes(name) ? [[name, exampleOf(own(schema.properties, name))]] : [];
    }),
  );
}

function exampleOf(schema: Schema | undefined): Json {
  if (typeof schema !== 'object') return 'example';
  const given = [schema.examples?.[0], schema.default, schema.const, optionsOf(schema)[0]?.value].find(
    (value) => value !== undefined,
  );
  if (given !== undefined) return given;
  switch (typesOf(schema)[0]) {
    case 'boolean':
      return true;
    case 'null':
      return null;
    case 'integer':
    case 'number':
      return exampleNumber(schema);
    case 'array':
      return Array.from({ length: Math.min(schema.minItems ?? 1, schema.maxItems ?? MOST_ITEMS, MOST_ITEMS) }, () =>
        exampleOf(schema.items),
      );
    case 'object':
      return Object.fromEntries((schema.required ?? []).map((name) => [name, exampleOf(own(schema.properties, name))]));
    default: {
      const form = (schema.anyOf ?? schema.oneOf)?.[0];
      if (form !== undefined) return exampleOf(form);
      return (
        own(BY_FORMAT, schema.format ?? '') ??
        'example'.padEnd(Math.min(schema.minLength ?? 0, LONGEST_PLACEHOLDER), '-example').slice(0, schema.maxLength)
      );
    }
  }
}

function exampleNumber({ minimum, exclusiveMinimum, maximum, exclusiveMaximum, multipleOf = 1 }: SchemaObject): number {
  const low = minimum ?? exclusiveMinimum ?? -Infinity;
  const high = maximum ?? exclusiveMaximum ?? Infinity;
  const fits = (value: number): boolean =>
    value >= low && value <= high && value !== exclusiveMinimum && value !== exclusiveMaximum;
  const near = [low, high].flatMap((bound) =>
    [0, 1, -1].map((steps) => (Math.ceil(bound / multipleOf) + steps) * multipleOf),
  );
  return [multipleOf, ...near].filter(Number.isFinite).find(fits) ?? (low + high) / 2;
}
