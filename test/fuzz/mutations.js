const WORDS = [
  ...['', ' ', '__proto__', 'constructor', 'toString', 'length', 'end', 'null', 'true', '-1', '0', '1e999', 'NaN'],
  ...[
    '9007199254740993',
    '..',
    '*',
    '#',
    '%',
    '%ff',
    '%00',
    '\0',
    '\r\n',
    '\ud800',
    '\u202e',
    '\ufeff',
    'é',
    '😀',
    'İ',
  ],
  ...['${{', '}}', '${{ }}', '${{ input }}', '${{ nodes.x.y }}', '${{ secrets.X }}', "${{ callback('x') }}", '(', '['],
  ...[
    "'",
    '"',
    '\\',
    '<b>',
    '0s',
    '99999999d',
    '0000-00-00T00:00:00Z',
    '9999-12-31T23:59:60Z',
    '2030-02-30',
    '* * * * *',
  ],
];
const NUMBERS = [0, -1, 1, 2, 0.5, 1e-320, 2 ** 31, 2 ** 32, 2 ** 53, -(2 ** 63), 1e308];
const MARKS = [...'{}[]:,-?&*!|>#%@`"\'\\\n\t ', '<<: ', '&a ', '*a', '!!binary ', '---\n', ': ', '- ', '\r'];

export function oddText(random) {
  return random.oneIn(30) ? (random.pick(WORDS) || 'a').repeat(300) : random.pick(WORDS);
}

export function oddValue(random, depth = 2) {
  switch (random.below(depth > 0 ? 7 : 4)) {
    case 0:
      return random.pick(NUMBERS);
    case 1:
      return random.pick([null, true, false]);
    case 4:
      return random.upTo(3, () => oddValue(random, depth - 1));
    case 5:
      return Object.fromEntries(random.upTo(3, () => [oddText(random), oddValue(random, depth - 1)]));
    case 6:
      return random.oneIn(4) ? JSON.parse(`${'['.repeat(62)}${']'.repeat(62)}`) : random.pick([[], {}]);
    default:
      return oddText(random);
  }
}

export function mutateText(random, text) {
  const at = random.below(text.length + 1);
  const end = at + random.below(random.pick([1, 2, 8, 80]) + 1);
  const from = random.below(text.length);
  const middle = random.pick(['', oddText(random), random.pick(MARKS), text.slice(from, from + random.below(60))]);
  return text.slice(0, at) + middle + (random.oneIn(12) ? '' : text.slice(end));
}

export function mutateBytes(random, text) {
  const bytes = Buffer.from(mutateText(random, text.toString()));
  if (random.oneIn(6)) bytes[random.below(bytes.length)] = random.below(256);
  return bytes;
}

/** Every member of a value, at any depth, as [its owner, its key]. */
export function membersOf(value) {
  if (typeof value !== 'object' || value === null) return [];
  return Object.keys(value).flatMap((key) => [[value, key], ...membersOf(value[key])]);
}

const copyOf = (value) => JSON.parse(JSON.stringify(value ?? null));

/** A copy with one member changed. `donors` are members of other values, which make changes that nearly fit. */
export function mutateValue(random, value, donors = []) {
  const copy = copyOf(value);
  const members = membersOf(copy);
  if (members.length === 0 || random.oneIn(40)) return oddValue(random);
  const [owner, key] = random.pick(members);
  const put = (name, item) =>
    Object.defineProperty(owner, Array.isArray(owner) ? key : name, {
      value: copyOf(item),
      enumerable: true,
      configurable: true,
    });
  const remove = () => (Array.isArray(owner) ? owner.splice(Number(key), 1) : delete owner[key]);
  const pool = donors.length > 0 && random.oneIn(2) ? donors : members;
  const [donor, donorKey] = random.pick(pool);
  const [namesake] = random.pick(pool.filter(([, name]) => name === key)) ?? [owner];
  const [cousin] = random.pick(pool.filter(([other, name]) => name === key && other !== owner)) ?? [donor];
  const cousinKey = random.pick(Object.keys(cousin));
  const item = owner[key];
  random.pick([
    remove,
    () => put(key, oddValue(random)),
    () => put(key, typeof item === 'string' ? mutateText(random, item) : [item]),
    () => put(key, random.oneIn(2) ? donorKey : donor[donorKey]),
    () => put(key, namesake[key]),
    () => put(cousinKey, cousin[cousinKey]),
    () => put(oddText(random), item) && random.oneIn(2) && remove(),
  ])();
  return copy;
}
