import { base64 } from '../expression/values.ts';
import { isList, isObject, type Json, objectFrom } from '../format/json.ts';
import { parseHttpUrl } from './http-request.ts';

const REDACTED = '[redacted]';
/** Shorter pieces of a secret would match ordinary text. */
const SHORTEST_DERIVED = 6;

/** Any callback's token: a service may quote it in the answer to a later call than the one that brought it. */
const CALLBACK_TOKEN = `${btoa('{"runId":')}[\\w-]{1,8192}\\.[0-9a-f]{64}`;

const SHORT_ESCAPES: Record<string, string> = {
  '\n': 'n',
  '\r': 'r',
  '\t': 't',
  '\b': 'b',
  '\f': 'f',
  '"': '"',
  '/': '/',
  '\\': '\\\\',
};
const ENTITIES: Record<string, string> = { '&': 'amp', '<': 'lt', '>': 'gt', '"': 'quot', "'": 'apos' };

const hex = (value: number, width: number): string => value.toString(16).padStart(width, '0');
const anyCase = (digits: string): string => digits.replace(/[a-f]/g, (letter) => `[${letter}${letter.toUpperCase()}]`);

/** Matches a character as it is, or as JSON, a URL or HTML may write it. */
function spellings(char: string): string {
  if (/[A-Za-z0-9]/.test(char)) return char;
  const units = char.split('').map((unit) => hex(unit.charCodeAt(0), 4));
  const point = char.codePointAt(0) as number;
  const forms = [
    Array.from(new TextEncoder().encode(char), (byte) => `%(?:25)?${anyCase(hex(byte, 2))}`).join(''),
    units.map((unit) => `\\\\{1,2}u${anyCase(unit)}`).join(''),
    `&(?:#0*${point}|#x0*${anyCase(hex(point, 1))}${ENTITIES[char] ? `|${ENTITIES[char]}` : ''});`,
    ...(SHORT_ESCAPES[char] ? [`\\\\{1,3}${SHORT_ESCAPES[char]}`] : []),
    ...(char === ' ' ? ['\\+'] : []),
    units.map((unit) => `\\u${unit}`).join(''),
  ];
  return `(?:${forms.join('|')})`;
}

/** Base64 writes the same bytes in three ways, by how many come before them. */
function base64Forms(secret: string): string[] {
  const bytes = new TextEncoder().encode(secret);
  const inside = [0, 1, 2].map((lead) =>
    base64(Uint8Array.from([...new Uint8Array(lead), ...bytes])).slice(
      Math.ceil((lead * 4) / 3),
      Math.floor(((lead + bytes.length) * 4) / 3),
    ),
  );
  return [base64(bytes), ...inside].flatMap((form) => [form, form.replaceAll('+', '-').replaceAll('/', '_')]);
}

function formsOf(secret: string): string[] {
  // A server sees only the path of a secret URL, and may echo that.
  const url = parseHttpUrl(secret);
  const derived = [
    ...base64Forms(secret),
    url?.pathname ?? '',
    url?.search.slice(1) ?? '',
    /[^/]{32,}$/.exec(url?.pathname ?? '')?.[0] ?? '',
  ];
  // A header leaves as UTF-8, and most servers read it as Latin-1.
  const misread = Array.from(new TextEncoder().encode(secret), (byte) => String.fromCharCode(byte)).join('');
  return [secret, misread, ...derived.filter((form) => form.length >= SHORTEST_DERIVED)];
}

/** Gives a function that removes the secrets from a value, in every spelling that servers echo. */
export function redactor(secrets: Iterable<string>): <T extends Json>(value: T) => T {
  const forms = new Set(
    [...secrets]
      .map((secret) => secret.trim())
      .filter(Boolean)
      .flatMap(formsOf),
  );
  const longestFirst = [...forms].sort((a, b) => b.length - a.length);
  const pattern = new RegExp(
    [...longestFirst.map((form) => Array.from(form, spellings).join('')), CALLBACK_TOKEN].join('|'),
    'g',
  );
  const inText = (text: string): string => text.replace(pattern, REDACTED);
  const redact = (value: Json): Json => {
    if (typeof value === 'string') return inText(value);
    if (typeof value === 'number') return forms.has(String(value)) ? REDACTED : value;
    if (isList(value)) return value.map(redact);
    return isObject(value)
      ? objectFrom(Object.entries(value).map(([key, item]) => [inText(key), redact(item)]))
      : value;
  };
  return redact as <T extends Json>(value: T) => T;
}
