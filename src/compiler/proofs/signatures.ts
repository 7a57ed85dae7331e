import { SIGNATURES } from '../../expression/functions.ts';
import { BOOL, DURATION, DYN, type Kind, listOf, NUMBER, STRING, TIMESTAMP, type Type } from './types.ts';

const KINDS: Record<string, Kind> = { int: 'number', double: 'number', whole: 'number', any: 'dyn' };

const RESULTS: [RegExp, Type][] = [
  [/^(size|int|double|indexOf|lastIndexOf|get[A-Z]\w+)$/, NUMBER],
  [/^(bool|startsWith|endsWith|contains|matches|hasValue)$/, BOOL],
  [/^(string|lowerAscii|upperAscii|trim|substring|replace|join|hex|base64)$/, STRING],
  [/^split$/, listOf(STRING)],
  [/^timestamp$/, TIMESTAMP],
  [/^duration$/, DURATION],
  [/^bytes$/, { kind: 'bytes' }],
];

/** What a function gives for these arguments, a method's receiver first. Undefined if no form of it takes them. */
export function resultOf(key: string, name: string, args: readonly Type[]): Type | undefined {
  const takes = (parameter: string, at: number): boolean =>
    [KINDS[parameter] ?? parameter, args[at]?.kind].includes('dyn') ||
    (KINDS[parameter] ?? parameter) === args[at]?.kind;
  if (SIGNATURES.get(key)?.some((parameters) => parameters.every(takes)) === false) return undefined;
  return name === 'value' ? (args[0]?.item ?? DYN) : (RESULTS.find(([names]) => names.test(name))?.[1] ?? DYN);
}

const SUMS: Record<string, Type> = {
  'number + number': NUMBER,
  'number - number': NUMBER,
  'number * number': NUMBER,
  'number / number': NUMBER,
  'number % number': NUMBER,
  'string + string': STRING,
  'bytes + bytes': { kind: 'bytes' },
  'list + list': listOf(DYN),
  'timestamp + duration': TIMESTAMP,
  'duration + timestamp': TIMESTAMP,
  'timestamp - duration': TIMESTAMP,
  'timestamp - timestamp': DURATION,
  'duration + duration': DURATION,
  'duration - duration': DURATION,
};

/** The same for `+`, `-`, `*`, `/` and `%`. */
export function arithmeticResult(op: string, left: Type, right: Type): Type | undefined {
  const fits = (kind: string | undefined, { kind: given }: Type): boolean => given === 'dyn' || given === kind;
  const forms = Object.entries(SUMS).filter(([form]) => {
    const [first, symbol, second] = form.split(' ');
    return symbol === op && fits(first, left) && fits(second, right);
  });
  return forms.length > 1 ? DYN : forms[0]?.[1];
}
