import { type Context, callbackTarget, evaluate, secretName } from '../../expression/expression.ts';
import { Fault, fail } from '../../expression/fault.ts';
import { isTemplate, renderString, scanTemplate, withinLimit } from '../../expression/template.ts';
import { toText } from '../../expression/values.ts';
import { BUILT_INS, type Call, type SecretPart, type Withheld } from '../../format/actions.ts';
import { type JsonObject, mapStrings, own } from '../../format/json.ts';
import { clip } from '../../format/text/wording.ts';

type CallContext = Context & { readonly callback?: (node: string) => SecretPart };
type Parts = (string | SecretPart)[];

/** Renders an action's `with`. Strings that hold secrets are set aside, to be finished when the call is made. */
export function renderCall(
  uses: string,
  input: JsonObject,
  context: CallContext,
): Pick<Call, 'uses' | 'with' | 'withheld'> {
  const urlKey = own(BUILT_INS, uses)?.urlKey;
  const withheld: Withheld[] = [];
  const rendered = mapStrings(input, (text, path) => {
    const isUrl = path.length === 1 && path[0] === urlKey;
    if (!isUrl && !hasSecret(text)) return renderString(text, context);
    const parts = isUrl ? urlParts(text.trim(), context) : textParts(text, context);
    if (parts.every((part) => typeof part === 'string')) return parts.join('');
    withheld.push({ path, parts });
    return '';
  });
  // A call may pass on a whole output, so its body has the limit to itself.
  for (const [key, value] of Object.entries(rendered as JsonObject)) withinLimit(value, `\`with.${key}\``);
  return { uses, with: rendered as JsonObject, withheld: withinLimit(withheld, '`with`') };
}

function hasSecret(text: string): boolean {
  return (
    isTemplate(text) &&
    scanTemplate(text).some(
      (part) => typeof part !== 'string' && (secretName(part.source) ?? callbackTarget(part.source)) !== undefined,
    )
  );
}

function textParts(text: string, context: CallContext): Parts {
  return scanTemplate(text).map((part) => {
    if (typeof part === 'string') return part;
    const target = callbackTarget(part.source);
    if (target !== undefined) return context.callback?.(target) ?? fail('a callback cannot be made here');
    const secret = secretName(part.source);
    return secret === undefined ? toText(evaluate(part.source, context)) : { secret, encode: false };
  });
}

const DOT_SEGMENT = /^(\.|%2e){1,2}$/i;
/** Cannot be in a percent-encoded value, and marks where one was put. */
const MARK = '\0';

function urlParts(template: string, context: CallContext): Parts {
  const written = scanTemplate(template);
  const parts = textParts(template, context).map((part, at) => {
    if (at === 0 || typeof written[at] === 'string') return part;
    return typeof part === 'string' ? encodeURIComponent(part.toWellFormed()) : { ...part, encode: true };
  });
  const [base, next] = parts;
  if (
    typeof written[0] !== 'string' &&
    typeof base === 'string' &&
    base.endsWith('/') &&
    typeof next === 'string' &&
    next.startsWith('/')
  ) {
    parts[0] = base.slice(0, -1);
  }

  // No encoding protects `..`: URL parsers decode it and climb a level.
  const marked = parts.map((part, at) =>
    typeof part !== 'string' ? 'x' : at === 0 || typeof written[at] === 'string' ? part : MARK + part,
  );
  const climbing = (marked.join('').split(/[?#]/)[0] as string)
    .split('/')
    .find((segment) => segment.includes(MARK) && DOT_SEGMENT.test(segment.replaceAll(MARK, '')));
  if (climbing === undefined) return parts;
  throw new Fault(
    'INVALID_URL',
    `A value makes a path segment of \`${climbing.replaceAll(MARK, '')}\` in ${clip(template, 200)}.`,
    'Refuse such values with a `pattern` on the field.',
  );
}
