import * as v from 'valibot';
import { readBytes } from '../actions/read-bytes.ts';
import { isObject, type Json } from '../format/json.ts';
import { describeBytes, LIMITS } from '../format/limits.ts';
import { parseJson } from '../format/parse-json.ts';
import { SANDBOX_PATH } from '../format/sandbox.ts';
import { clip, listNames, sentence, suggest } from '../format/wording.ts';
import { Bodies } from './bodies.ts';
import type { Paging, Sending } from './gate.ts';
import { Refusal, refuse } from './refusal.ts';
import type { Call } from './site.ts';

const DEFAULT_WAIT_SECONDS = 10;
const DEFAULT_PAGE_ITEMS = 50;
const DISCARD_MS = 2_000;
const UTF8 = new TextDecoder('utf-8', { fatal: true, ignoreBOM: false });

export async function bytesOf(call: Call, limit: number): Promise<Uint8Array> {
  const { raw } = call.req;
  const onGrowth = Bodies.counts(raw) ? (size: number) => call.env.bodies.grow(raw, size) : undefined;
  const bytes = await readBytes(raw, limit, onGrowth).catch((error) => {
    if (error instanceof Refusal) throw error;
    return refuse('INVALID_REQUEST', 'The body ended early.', 'Send the request again.');
  });
  return (
    bytes ??
    refuse(
      'TOO_LARGE',
      `The body is larger than the limit of ${describeBytes(limit)}.`,
      'Send a link to large data instead.',
    )
  );
}

export function textOf(bytes: Uint8Array): string {
  try {
    return UTF8.decode(bytes);
  } catch {
    return refuse('INVALID_JSON', 'The body is not UTF-8.', 'Send uncompressed UTF-8.');
  }
}

export function jsonOf(text: string): Json {
  const parsed = parseJson(text);
  if (parsed.ok) return parsed.value;
  if (parsed.error.kind === 'depth') {
    return refuse('TOO_DEEP', `The body is refused: ${parsed.error.message}.`, 'Flatten it.');
  }
  return refuse(
    'INVALID_JSON',
    `The body is not JSON: ${clip(parsed.error.message, 200)}.`,
    'Check its quotes, commas and brackets.',
  );
}

/** Whatever the content type says: `curl -d` calls JSON a form. */
export async function bodyOf<S extends v.StrictObjectSchema<v.ObjectEntries, undefined>>(
  call: Call,
  schema: S,
  example: string,
  limit: number = LIMITS.requestBytes,
): Promise<v.InferOutput<S>> {
  const text = textOf(await bytesOf(call, limit));
  return shaped(text.trim() === '' ? {} : jsonOf(text), schema, example);
}

export function shaped<S extends v.StrictObjectSchema<v.ObjectEntries, undefined>>(
  body: Json,
  schema: S,
  example: string,
): v.InferOutput<S> {
  const hint = `Send a body such as ${example}.`;
  if (!isObject(body)) return refuse('INVALID_REQUEST', 'The body must be a JSON object.', hint);
  const issue = v.safeParse(schema, body).issues?.[0];
  // To Valibot a list is a record too.
  const list = Object.keys(body).find((name) => Array.isArray(body[name]) && !takesList(schema.entries[name]));
  // The body itself goes on: a parse would drop keys such as `constructor` from the caller's data.
  if (issue === undefined && list === undefined) return body as v.InferOutput<S>;
  const key = clip((issue && v.getDotPath(issue)) ?? list ?? '', 100);
  if (issue?.type === 'iso_timestamp') {
    return refuse(
      'INVALID_REQUEST',
      `\`${key}\` must be a date and a time, with seconds and \`Z\` or an offset.`,
      hint,
    );
  }
  if (issue?.requirement === SANDBOX_PATH) {
    return refuse(
      'INVALID_REQUEST',
      `\`${key}\` must be relative to the sandbox's root and stay inside it, in 1 to 500 characters.`,
      'Write it as src/index.js, with no leading / and no `..`.',
    );
  }
  const known = Object.keys(schema.entries);
  return refuse(
    'INVALID_REQUEST',
    known.includes(key.split('.')[0] as string)
      ? `\`${key}\` is ${key.includes('.') ? 'missing, unknown or not valid' : 'missing, or has the wrong type'}.`
      : `\`${key}\` is not a key of the body, which takes ${listNames(known)}.`,
    hint,
  );
}

function takesList(entry: v.GenericSchema | undefined): boolean {
  return (entry && 'wrapped' in entry ? (entry.wrapped as v.GenericSchema) : entry)?.type === 'array';
}

function numberIn(call: Call, name: string, pattern: RegExp, least: number, most: number): number | undefined {
  const text = call.req.query(name);
  if (text === undefined || text === '') return undefined;
  const value = Number(text);
  if (pattern.test(text) && value >= least && value <= most) return value;
  return refuse(
    'INVALID_REQUEST',
    `\`${name}\` must be a number from ${least} to ${most}.`,
    'Correct it, or leave it out.',
  );
}

export function waitMsOf(call: Call, defaultSeconds = 0): number {
  return 1000 * (numberIn(call, 'wait', /^\d+(\.\d+)?$/, 0, LIMITS.waitSeconds) ?? defaultSeconds);
}

export function afterOf(call: Call): number | undefined {
  return numberIn(call, 'after', /^\d+$/, 0, 2 ** 32 - 1);
}

export function limitOf(call: Call, fallback = DEFAULT_PAGE_ITEMS): number {
  return numberIn(call, 'limit', /^\d+$/, 1, LIMITS.pageItems) ?? fallback;
}

export function choiceIn<Choice extends string>(
  call: Call,
  name: string,
  choices: readonly Choice[],
): Choice | undefined {
  const wanted = call.req.query(name) || undefined;
  const choice = choices.find((each) => each === wanted);
  if (wanted === undefined || choice !== undefined) return choice;
  return refuse(
    'INVALID_REQUEST',
    `\`${clip(wanted, 40)}\` is not a known ${name}.`,
    sentence(suggest(wanted, choices)),
  );
}

export function pagingOf(call: Call, cursorPattern: RegExp): Paging {
  const cursor = call.req.query('cursor') || undefined;
  if (cursor !== undefined && !cursorPattern.test(cursor)) {
    refuse(
      'INVALID_REQUEST',
      'The cursor is not one that this list gave.',
      'Pass on the `cursor` of the last page as it is.',
    );
  }
  return { cursor, limit: limitOf(call) };
}

export function idempotencyKeyOf(call: Call): string | undefined {
  const key = call.req.header('idempotency-key') || undefined;
  if ((key?.length ?? 0) <= LIMITS.idempotencyKeyChars) return key;
  return refuse(
    'INVALID_REQUEST',
    `The Idempotency-Key is longer than the limit of ${LIMITS.idempotencyKeyChars} characters.`,
    'Use a UUID.',
  );
}

export function sendingOf(call: Call): Sending {
  return { idempotencyKey: idempotencyKeyOf(call), waitMs: waitMsOf(call, DEFAULT_WAIT_SECONDS) };
}

/** A client that is still sending when the connection closes sees a broken pipe, and not the refusal. */
export async function discardBody({ body }: Request): Promise<void> {
  if (body === null || body.locked) return;
  await body.pipeTo(new WritableStream(), { signal: AbortSignal.timeout(DISCARD_MS) }).catch(() => undefined);
}
