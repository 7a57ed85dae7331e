import type { Json } from '../../format/json.ts';
import type { Problem } from '../../format/problems.ts';
import { err, ok, type Result } from '../../format/result.ts';
import { Refusal } from '../http/refusal.ts';
import { jsonOf, textOf } from '../http/request-body.ts';

const CREDENTIAL = /authorization|cookie|signature|token|secret|api[-_]?key|password|^cf-access-/i;

type Texts = Record<string, string>;

/** A delivery as a trigger's `event`. */
export type Payload = { readonly body: Json; readonly headers: Texts; readonly query: Texts };

/** A delivery as it is stored. */
export type RawPayload = Omit<Payload, 'body'> & {
  readonly text: string;
  /** It never reached the mapping, so no change to the trigger can make a run of it. */
  readonly settled?: true;
};

export function withoutCredentials(entries: Iterable<[string, string]>): Texts {
  return Object.fromEntries([...entries].filter(([name]) => !CREDENTIAL.test(name)));
}

// A body that cannot be read is still recorded, so here a refusal is a value.
function caught<T>(read: () => T): Result<T, Problem> {
  try {
    return ok(read());
  } catch (error) {
    if (error instanceof Refusal) return err(error.problem);
    throw error;
  }
}

export function readBody(bytes: Uint8Array, headers: Texts): { text: string; body: Result<Json, Problem> } {
  const text = caught(() => textOf(bytes));
  return text.ok
    ? { text: text.value, body: parseBody({ text: text.value, headers }) }
    : { text: new TextDecoder().decode(bytes), body: text };
}

export function parseBody({ text, headers }: Omit<RawPayload, 'query'>): Result<Json, Problem> {
  const type = headers['content-type'] ?? '';
  return caught((): Json => {
    if (text.trim() === '') return {};
    if (/json/i.test(type) || /^\s*[{[]/.test(text)) return jsonOf(text);
    if (!/x-www-form-urlencoded/i.test(type)) return text;
    const form = Object.fromEntries(new URLSearchParams(text));
    // GitHub and Slack can send their JSON as a form's one field.
    return form.payload !== undefined && Object.keys(form).length === 1 ? jsonOf(form.payload) : form;
  });
}
