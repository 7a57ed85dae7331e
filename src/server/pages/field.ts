import { html } from 'hono/html';
import { toText } from '../../expression/values.ts';
import { type SchemaObject, typesOf } from '../../format/files/json-schema.ts';
import { isList, type Json } from '../../format/json.ts';
import {
  INPUT_TYPES,
  inputModeOf,
  isLongText,
  MOST_BUTTONS,
  offeredBy,
  titleOf,
} from '../../format/questions/asked-fields.ts';
import { allowsCustom, type Option, optionsOf } from '../../format/questions/options.ts';
import type { Markup } from './layout.ts';

interface FieldView {
  readonly name: string;
  readonly schema: SchemaObject;
  readonly value: Json | undefined;
  readonly note: string | undefined;
  readonly errors: readonly string[];
}

export function fieldMarkup(view: FieldView): Markup {
  const { name, schema, note, errors } = view;
  const title = titleOf(name, schema);
  const notes = html`${[schema.description, note].map((text) => (text ? html`<small>${text}</small>` : ''))}${errors.map((error) => html`<small class="bad" role="alert">This ${error}.</small>`)}`;
  const single = typeof schema.items === 'object' ? schema.items : schema;
  const options = single === schema ? offeredBy(schema) : optionsOf(single);
  if (options.length === 0) {
    return html`<label class="field"><span class="name">${title}</span>${notes}${entry(view)}</label>`;
  }
  return html`<fieldset><legend>${title}</legend>${notes}${picker(view, title, options, single)}</fieldset>`;
}

function picker(
  { name, schema, value }: FieldView,
  title: string,
  options: readonly Option[],
  single: SchemaObject,
): Markup {
  const many = single !== schema;
  const given = (value === undefined ? [] : isList(value) ? value : [value]).map(toText);
  const chosen = (option: Option): boolean => given.includes(toText(option.value));
  const other = given.find((text) => !options.some((option) => toText(option.value) === text));
  const custom = allowsCustom(single)
    ? html`<input class="entry" name="${many ? 'values' : 'custom'}.${name}" value="${other ?? ''}" placeholder="Another value" aria-label="${title}: another value"><input type="hidden" name="shown.${name}" value="${other ?? ''}">`
    : '';
  if (!many && options.length > MOST_BUTTONS) {
    const items = options.map(
      (option) =>
        html`<option value="${toText(option.value)}" ${chosen(option) ? 'selected' : ''}>${option.label ?? toText(option.value)}</option>`,
    );
    return html`<select class="entry" name="values.${name}" aria-label="${title}"><option value=""></option>${items}</select>${custom}`;
  }
  const buttons = options.map(
    (option) =>
      html`<label class="option"><input type="${many ? 'checkbox' : 'radio'}" name="values.${name}" value="${toText(option.value)}" ${chosen(option) ? 'checked' : ''}><span>${option.label ?? toText(option.value)}${option.description ? html`<small>${option.description}</small>` : ''}</span></label>`,
  );
  // A browser sends nothing for boxes that are all unticked, which would bring back what was there.
  const cleared = many && given.length > 0 ? html`<input type="hidden" name="empty.${name}" value="true">` : '';
  return html`${buttons}${custom}${cleared}`;
}

function entry({ name, schema, value }: FieldView): Markup {
  const types = typesOf(schema);
  const text = value === undefined ? '' : toText(value);
  const example = schema.examples?.[0] ?? (types.includes('array') ? ['one', 'two'] : undefined);
  const placeholder = example === undefined ? '' : `For example: ${toText(example)}`;
  if (types.includes('object') || types.includes('array') || text.includes('\n') || isLongText(schema)) {
    // A browser drops the first line break in a text area.
    return html`<textarea class="entry" name="values.${name}" rows="3" placeholder="${placeholder}">\n${text}</textarea>`;
  }
  return html`<input class="entry" type="${INPUT_TYPES[schema.format ?? ''] ?? 'text'}" inputmode="${inputModeOf(schema)}" autocapitalize="off" name="values.${name}" value="${text}" placeholder="${placeholder}">`;
}
