import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { addTo, removeAt, renameAt, setAt } from '../../src/compiler/editing/edit.ts';

const withToken = (text) => addTo(text, ['principals', 'ana', 'tokens'], ['new']);
const principalsOf = (text) => parse(text, { merge: true }).principals;

test.each([
  [
    'a flow map',
    'principals:\n  ana: { kind: human }  # her\n',
    'principals:\n  ana: { kind: human, tokens: [new] }  # her\n',
  ],
  ['a flow list', 'principals: {ana: {tokens: [old]}}', 'principals: {ana: {tokens: [old, "new"]}}'],
  ['an empty flow list', 'principals: {ana: {tokens: []}}', 'principals: {ana: {tokens: ["new"]}}'],
  [
    'a block list',
    'principals:\n    ana:\n        tokens:\n        - old # laptop\n\n# end\n',
    'principals:\n    ana:\n        tokens:\n        - old # laptop\n        - "new"\n\n# end\n',
  ],
  [
    'a block map with CRLF',
    'principals:\r\n  ana:\r\n    kind: human # her\r\n  ben: {}\r\n',
    'principals:\r\n  ana:\r\n    kind: human # her\r\n    tokens:\r\n      - new\r\n  ben: {}\r\n',
  ],
])('adding to %s leaves all other text as it was', (_, before, after) => {
  expect(withToken(before)).toBe(after);
});

test.each([
  ['is an alias', 'principals:\n  ben: &b { tokens: [old] }\n  ana: *b # same\n'],
  ['merges another', 'principals:\n  ben: &b { tokens: [old] }\n  ana: { <<: *b } # same\n'],
  ['has an alias as its list', 'principals:\n  ben: { tokens: &t [old] }\n  ana: { tokens: *t } # same\n'],
  ['is the anchor of another', 'principals:\n  ana: &a { tokens: [old] }\n  ben: *a # same\n'],
  ['is merged into another', 'principals:\n  ana: &a { tokens: [old] }\n  ben: { <<: *a } # same\n'],
  ['has an anchor as its list', 'principals:\n  ana: { tokens: &t [old] }\n  ben: { tokens: *t } # same\n'],
])('a principal that %s shares its new token with nobody', (_, before) => {
  const after = withToken(before);
  expect(principalsOf(after)).toEqual({ ana: { tokens: ['old', 'new'] }, ben: { tokens: ['old'] } });
  expect(after).toContain('# same');
});

test.each([
  ['quotes', 'a: \'x\' # c\nb: "y"\n', (t) => setAt(setAt(t, ['a'], "it's"), ['b'], 'z'), "a: 'it''s' # c\nb: \"z\"\n"],
  ['a word that would be no string', 'a: x\n', (t) => setAt(t, ['a'], 'true'), 'a: "true"\n'],
  ['a comment beside new lines', 'a: x # c\nb: 1\n', (t) => setAt(t, ['a'], 'p\nq'), 'a: |- # c\n  p\n  q\nb: 1\n'],
  ['a block of text', 'a: | # c\n  p\n  q\n\nb: 1', (t) => setAt(t, ['a'], 'p\nr\n'), 'a: | # c\n  p\n  r\n\nb: 1'],
  ['the mark and CRLF', '\uFEFFa: 1\r\nb: 2\r\n', (t) => setAt(removeAt(t, ['a']), ['c'], 3), '\uFEFFb: 2\r\nc: 3\r\n'],
  ['folded lines', 'a: >-\n  p q\n  r p\n', (t) => setAt(t, ['a'], 'z q r z'), 'a: >-\n  z q\n  r z\n'],
  ['a fold before new words', 'a: >-\n  p q\n  r\n', (t) => setAt(t, ['a'], 'p q r s'), 'a: >-\n  p q\n  r s\n'],
  ['a key', 'a:  1 # c\nb: 2\n', (t) => renameAt(t, ['a'], 'z'), 'z:  1 # c\nb: 2\n'],
  ['the gaps', 'a: 1\n\nb: 2\n\nc: 3\n', (t) => removeAt(t, ['b']), 'a: 1\n\nc: 3\n'],
  [
    'a list',
    'a:\n  - x # 1\n  - z # 3\n',
    (t) => setAt(t, ['a'], ['x', 'y', 'z']),
    'a:\n  - x # 1\n  - y\n  - z # 3\n',
  ],
  ['an alias', 'a: &s { p: 1 }\nb: *s\n', (t) => setAt(t, ['b', 'q'], 2), 'a: &s { p: 1 }\nb: { <<: *s, q: 2 }\n'],
  [
    'a merge',
    'a: &s { p: 1 }\nb:\n  <<: *s\n',
    (t) => setAt(t, ['b', 'p'], 2),
    'a: &s { p: 1 }\nb:\n  <<: *s\n  p: 2\n',
  ],
  ['a removed anchor', 'a: &s [1]\nb: *s # c\n', (t) => removeAt(t, ['a']), 'b: [1] # c\n'],
])('an edit respects %s', (_, before, edit, after) => {
  expect(edit(before)).toBe(after);
});

const WORDS = [
  'go',
  'true',
  '12',
  '',
  ' lead',
  'a: b',
  'a # b',
  "it's",
  '"q"',
  '${{ x.y }}',
  'a, b',
  '- x',
  '*s',
  'é☃',
];
const TEXTS = [...WORDS, 'two\nlines', 'ends\n', 'gap\n\n', '  in\ndent', 'cr\r\nlf', 'tab\t'];

/** A document in mixed styles, which knows the lines of each of its entries. */
function generator(seed) {
  let state = seed * 2654435761 + 1;
  const below = (count) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return Math.floor((state / 2 ** 32) * count);
  };
  const pick = (list) => list[below(list.length)];
  const some = (make) => Array.from({ length: 1 + below(3) }, (_, at) => make(at));
  const value = (depth) => {
    const kind = depth > 0 ? below(4) : 3;
    if (kind === 0) return some(() => value(depth - 1));
    if (kind === 1) return Object.fromEntries(some((at) => [`k${at}`, value(depth - 1)]));
    return pick([pick(TEXTS), pick(TEXTS), below(100), true, null]);
  };
  const [lines, spans, step] = [['# top', 'x-base: &base { shared: [1, 2] }'], [], pick(['  ', '    '])];
  const note = () => pick(['', '', `  # note ${lines.length}`]);
  const write = (head, path, margin) => {
    if (below(4) === 0) lines.push(pick(['', `${margin}# above ${lines.length}`]));
    const from = lines.length;
    const kind = path.length > 3 ? 3 + below(5) : below(8);
    if (kind < 3) {
      lines.push(margin + head + note());
      if (kind === 1) lines.push(`${margin + step}<<: *base`);
      some((at) => write(kind === 2 ? '-' : `k${at}:`, [...path, kind === 2 ? at : `k${at}`], margin + step));
    } else if (kind === 3) {
      lines.push(`${margin + head} ${pick(['|', '>-'])}${note()}`, `${margin + step}some`, `${margin + step}text`);
    } else {
      const written = pick(['plain', "'single'", '*base', '', '{ p: 1,  q: [a, b] }', JSON.stringify(value(2))]);
      lines.push(`${margin + head} ${written}`.trimEnd() + note());
    }
    spans.push({ path, from, to: lines.length });
  };
  for (const key of ['a', 'b', 'c']) write(`${key}:`, [key], '');
  const newline = pick(['\n', '\r\n']);
  return { below, pick, value, lines, spans, newline, mark: pick(['', '\uFEFF']), end: pick([newline, newline, '']) };
}

const dataOf = (text) => JSON.parse(JSON.stringify(parse(text, { merge: true, maxAliasCount: -1 })));
const isHolder = (value) => typeof value === 'object' && value !== null;
const pathsOf = (data, path = []) =>
  Object.entries(isHolder(data) ? data : {}).flatMap(([key, value]) => {
    const inner = [...path, Array.isArray(data) ? Number(key) : key];
    return [inner, ...pathsOf(value, inner)];
  });

test('any edit gives the data that was meant, and changes no line outside its entry', () => {
  for (let seed = 1; seed <= 400; seed++) {
    const { below, pick, value, lines, spans, newline, mark, end } = generator(seed);
    const before = mark + lines.join(newline) + end;
    const expected = dataOf(before);
    const path = pick(pathsOf(expected).filter(([top]) => top !== 'x-base'));
    const [key, holder] = [path.at(-1), path.slice(0, -1).reduce((data, step) => data[step], expected)];
    const [kind, fresh, isList] = [below(4), value(2), Array.isArray(holder)];
    let [after, about, adds] = [undefined, path, false];
    if (kind === 0) {
      after = removeAt(before, path);
      if (isList) holder.splice(key, 1);
      else delete holder[key];
      if (Object.keys(holder).length === 0) about = path.slice(0, -1);
    } else if (kind === 1 && !isList) {
      after = renameAt(before, path, 'new: name');
      holder['new: name'] = holder[key];
      delete holder[key];
    } else if (kind === 2) {
      about = [...path.slice(0, -1), isList ? holder.length : 'added'];
      after = setAt(before, about, fresh);
      holder[about.at(-1)] = fresh;
      adds = path.length === 1 || spans.some((span) => span.path.join() === path.join());
    } else {
      after = setAt(before, path, fresh);
      holder[key] = fresh;
    }
    const story = `seed ${seed}, edit ${kind} of ${path.join('.')}\n${before}\n=====\n${after}`;
    expect(dataOf(after), story).toEqual(expected);
    expect(after.startsWith(`${mark}# top`), story).toBe(true);
    expect(after.replaceAll(newline, ''), story).not.toMatch(/[\r\n]/);

    // Spans are listed from the inside out.
    const { from, to } = adds ? {} : spans.find((span) => span.path.every((step, at) => step === about[at]));
    const kept = lines.filter((line, at) => line !== '' && !(at >= from && at < to));
    const now = after.slice(mark.length).split(newline);
    const lost = kept.filter((line) => now.splice(0, now.indexOf(line) + 1).length === 0);
    expect(lost, story).toEqual([]);
  }
});
