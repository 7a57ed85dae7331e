import { base64 } from '../../expression/values.ts';
import { isList, isObject, type Json, objectFrom } from '../../format/json.ts';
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

function allForms(secrets: Iterable<string>): Set<string> {
  return new Set(
    [...secrets]
      .map((secret) => secret.trim())
      .filter(Boolean)
      .flatMap(formsOf),
  );
}

function patternOf(forms: ReadonlySet<string>): RegExp {
  const longestFirst = [...forms].sort((a, b) => b.length - a.length);
  return new RegExp(
    [...longestFirst.map((form) => Array.from(form, spellings).join('')), CALLBACK_TOKEN].join('|'),
    'g',
  );
}

interface StreamRedactor {
  /** Gives as much as can no longer turn out to be part of a secret. */
  push(text: string): string;
  /** Gives the rest. */
  end(): string;
  readonly hasFound: boolean;
}

/** For text that comes in pieces, which may part a secret anywhere. */
export function streamRedactor(secrets: Iterable<string>): StreamRedactor {
  const forms = [...allForms(secrets)];
  const pattern = patternOf(new Set(forms));
  // No match spans more line breaks than this, or more characters: a callback's token, or a form with all escaped.
  const breaks = Math.max(0, ...forms.map((form) => form.split('\n').length - 1));
  const reach = Math.max(9_000, ...forms.map((form) => form.length * 16));
  let [held, hasFound] = ['', false];
  const release = (until: number): string => {
    let [text, from] = ['', 0];
    for (const match of held.matchAll(pattern)) {
      if (match.index >= until) break;
      text += held.slice(from, match.index) + REDACTED;
      from = match.index + match[0].length;
      hasFound = true;
    }
    text += held.slice(from, until);
    held = held.slice(Math.max(from, until));
    return text;
  };
  return {
    push(text) {
      held += text;
      let line = held.length;
      for (let seen = 0; seen <= breaks; seen++) line = line > 0 ? held.lastIndexOf('\n', line - 1) : -1;
      const until = Math.max(line + 1, held.length - reach);
      return release(/[\ud800-\udbff]/.test(held.charAt(until - 1)) ? until - 1 : until);
    },
    end: () => release(held.length),
    get hasFound() {
      return hasFound;
    },
  };
}

/** Gives a function that removes the secrets from a value, in every spelling that servers echo. */
export function redactor(secrets: Iterable<string>): <T extends Json>(value: T) => T {
  const forms = allForms(secrets);
  if (forms.size === 0) return (value) => value;
  const pattern = patternOf(forms);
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
