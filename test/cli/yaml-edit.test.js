import { expect, test } from 'vitest';
import { parse } from 'yaml';
import { addTo } from '../../src/cli/yaml-edit.ts';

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
