import { type Json, type JsonObject, mapValues } from '../json.ts';
import { VAR_PREFIX } from '../local.ts';
import { parseJson } from '../parse-json.ts';

/** The settings' vars, with the environment's overrides. */
export function varsOf(declared: JsonObject, env: { readonly [name: string]: unknown }): JsonObject {
  return mapValues(declared, (value, name) =>
    override(value, env[VAR_PREFIX + name] ?? env[VAR_PREFIX + name.toUpperCase()]),
  );
}

/** The environment holds only text, so an override of anything else is read as JSON. */
function override(declared: Json, given: unknown): Json {
  if (given === undefined || given === null) return declared;
  if (typeof given !== 'string' || typeof declared === 'string') return given as Json;
  const parsed = parseJson(given);
  return parsed.ok ? parsed.value : given;
}
