import { Environment } from '@marcbachmann/cel-js';
import fc from 'fast-check';
import { expect, test } from 'vitest';
import { faultOf, resultOf } from './evaluation.js';

const reference = new Environment({ enableOptionalTypes: true });
const depth = { maxDepth: 4, depthIdentifier: 'expression' };

/** Fills each `#` of a form with an expression of the type that stands in its place. */
function form(text, ...parts) {
  return fc.tuple(...parts).map((values) => `(${text.replace(/#/g, () => values.shift())})`);
}

function binary(operators, operand) {
  return form('# # #', operand, fc.constantFrom(...operators), operand);
}

// Well typed, and clear of the differences that the specification lists.
const grammar = fc.letrec((tie) => {
  const [int, double, text, bool, list] = ['int', 'double', 'text', 'bool', 'list'].map(tie);
  const comparisons = ['==', '!=', '<', '<=', '>', '>='];
  return {
    int: fc.oneof(
      depth,
      fc.integer({ min: -9, max: 9 }).map((n) => `(${n})`),
      binary(['+', '-', '*', '/', '%'], int),
      form('size(#)', fc.oneof(text, list)),
      form('#[#]', list, int),
      form('# ? # : #', bool, int, int),
      form('{"a": #}[?#].orValue(#)', int, text, int),
      form('cel.bind(v, #, v * v)', int),
    ),
    double: fc.oneof(
      depth,
      fc.constantFrom('0.5', '2.0', '1e3'),
      binary(['+', '-', '*'], double),
      form('double(#)', int),
    ),
    text: fc.oneof(
      depth,
      fc.constantFrom('""', '"a"', '"Ab"', '" a,b "'),
      binary(['+'], text),
      form('string(#)', fc.oneof(int, bool)),
      form('#.#()', text, fc.constantFrom('trim', 'lowerAscii', 'upperAscii')),
      form('#.split(",").join(#)', text, text),
    ),
    bool: fc.oneof(
      depth,
      fc.constantFrom('true', 'false'),
      ...[int, double, text].map((operand) => binary(comparisons, operand)),
      binary(['&&', '||'], bool),
      binary(['==', '!='], list),
      form('!#', bool),
      form('# in #', int, list),
      form('#.#(#)', text, fc.constantFrom('contains', 'startsWith', 'endsWith'), text),
      form('#.#(x, 6 / x > #)', list, fc.constantFrom('all', 'exists', 'exists_one'), int),
    ),
    list: fc.oneof(
      depth,
      fc.constantFrom('[1]', '[0, 2, 3]'),
      form('[#, #]', int, int),
      binary(['+'], list),
      form('#.filter(x, x > #)', list, int),
      form('#.map(x, x + #)', list, int),
    ),
  };
});

function referenceOutcome(source) {
  try {
    return JSON.stringify(reference.evaluate(source), (_, value) =>
      typeof value === 'bigint' ? Number(value) : value,
    );
  } catch {
    return 'error';
  }
}

test.each(Object.keys(grammar))("a standard %s expression gives what the parser's own evaluator gives", (type) => {
  const agrees = fc.property(grammar[type], (source) => {
    expect(faultOf(source) ? 'error' : JSON.stringify(resultOf(source))).toBe(referenceOutcome(source));
  });
  fc.assert(agrees, { seed: 1, numRuns: 400 });
});
