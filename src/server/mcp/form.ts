import type { ElicitRequestFormParams, PrimitiveSchemaDefinition } from '@modelcontextprotocol/server';
import type { RequestState } from '../../format/api/documents.ts';
import { type Json, type JsonObject, own } from '../../format/json.ts';
import { describeErrors, type FieldError, isAbout } from '../../format/problems.ts';
import { unicodeEscape } from '../../format/text/wording.ts';
import { controlFor } from './controls.ts';

/** Nobody reads more in a dialog, and what is to be approved must not be cut short. */
const LONGEST_MESSAGE = 8_000;

/** The request as a form, unless a form cannot hold all of it. */
export function formFor(request: RequestState, errors: readonly FieldError[]): ElicitRequestFormParams | undefined {
  const { schema, conditions, collected, recommended, missingFields } = request;
  const fields = Object.entries(schema.properties ?? {}).filter(([name]) => own(conditions, name)?.applies ?? true);
  const isWrong = (name: string): boolean => errors.some((error) => isAbout(error, name));
  const open = fields.filter(([name]) => !Object.hasOwn(collected, name) || isWrong(name));

  const controls: [string, PrimitiveSchemaDefinition][] = [];
  const required = new Set(missingFields);
  for (const [name, field] of open) {
    const control = controlFor(field, own(collected, name) ?? own(recommended, name));
    if (control === undefined) return undefined;
    if (own(conditions, name)?.required) required.add(name);
    // Whoever gave a value did not want the default, and one more Enter must not take it.
    if (isWrong(name) && control.default !== undefined) {
      delete control.default;
      required.add(name);
    }
    controls.push([name, control]);
  }
  const message = messageOf(request, errors);
  if (message.length > LONGEST_MESSAGE) return undefined;
  return {
    mode: 'form',
    message,
    requestedSchema: { type: 'object', properties: Object.fromEntries(controls), required: [...required] },
  };
}

/** Some clients send an optional box that was left empty as empty text. */
export function valuesIn(content: JsonObject, { schema }: RequestState): JsonObject {
  return Object.fromEntries(
    Object.entries(content).filter(([name, value]) => value !== '' || schema.required?.includes(name)),
  );
}

function messageOf({ message, feedback, show, digest }: RequestState, errors: readonly FieldError[]): string {
  const parts = [
    errors.length > 0 && `Please correct this: ${describeErrors(errors)}.`,
    message,
    feedback,
    show !== null && textOf(show),
    digest !== undefined && `Digest: ${digest}`,
  ];
  // Run data must not move a terminal's cursor or reorder the text that is being approved.
  return parts
    .filter(Boolean)
    .join('\n\n')
    .replaceAll('\r\n', '\n')
    .replace(/(?![\n\t])[\p{Cc}\p{Bidi_Control}]/gu, unicodeEscape);
}

function textOf(shown: Json): string {
  return typeof shown === 'string' ? shown : JSON.stringify(shown, null, 2);
}
