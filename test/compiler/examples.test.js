import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Validator } from '@cfworker/json-schema';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parse, stringify } from 'yaml';
import { formatDiagnostic } from '../../src/compiler/diagnostic.ts';
import { EXAMPLES } from '../support/examples.js';
import { ROOT, readFolder } from '../support/project.js';
import { compileExactly } from './compilation.js';

function errorsAgainst(name, value) {
  const schema = JSON.parse(readFileSync(join(ROOT, `schemas/${name}.schema.json`), 'utf8'));
  return new Validator(schema, '2020-12').validate(value).errors;
}

describe.each(['workflows', 'test/fixtures/examples'])('%s', (dir) => {
  const files = readFolder(dir);

  test('compiles without a diagnostic, to graphs that fit the published schema', () => {
    const { project, diagnostics } = compileExactly(files);
    expect(diagnostics).toEqual([]);
    for (const graph of Object.values(project.pipelines)) expect(errorsAgainst('graph', graph)).toEqual([]);
  });

  test.each(Object.keys(files))('%s fits the published schema', (name) => {
    expect(errorsAgainst(name === 'holdpoint.yaml' ? 'settings' : 'pipeline', parse(files[name]))).toEqual([]);
  });
});

describe('a damaged example gives a project or located errors, and never an exception', () => {
  const file = fc.constantFrom(...Object.keys(EXAMPLES));
  const place = fc.noBias(fc.nat(100_000));

  function expectVerdict(name, text) {
    const { project, diagnostics } = compileExactly({ 'holdpoint.yaml': EXAMPLES['holdpoint.yaml'], [name]: text });
    expect(project === undefined).toBe(diagnostics.some(({ severity }) => severity === 'error'));
    for (const diagnostic of diagnostics) {
      expect(diagnostic.column).toBeGreaterThan(0);
      expect(formatDiagnostic(diagnostic)).toMatch(/\^\n {2}hint: \S/);
    }
  }

  test('when its text is cut and patched', () => {
    const patch = fc.constantFrom(
      '',
      ...'{}[]:,-?!&*|>#"\'\\\n\t\0 ',
      '${{',
      '}}',
      '<<: ',
      '&a ',
      '*a',
      '---\n',
      '!!set ',
    );
    const edits = fc.array(fc.tuple(place, fc.nat(12), patch), { minLength: 1, maxLength: 3 });
    const survives = fc.property(file, edits, (name, list) => {
      const edit = (text, [at, cut, put]) =>
        text.slice(0, at % text.length) + put + text.slice((at % text.length) + cut);
      expectVerdict(name, list.reduce(edit, EXAMPLES[name]));
    });
    fc.assert(survives, { seed: 1, numRuns: 300 });
  });

  test('when its keys and values are replaced', () => {
    const words = [
      '',
      'end',
      'constructor',
      '__proto__',
      'x-a',
      'next',
      'when',
      'to',
      'type',
      'default',
      'with',
      'start',
    ];
    const word = fc.constantFrom(
      ...words,
      'max_visits',
      'timeout',
      'exhausted',
      'decision',
      'cron',
      '$ref',
      '#',
      '${{ a',
    );
    const scalar = fc.oneof(word, fc.constantFrom(null, true, 0, -1, 1.5, Number.POSITIVE_INFINITY));
    const small = fc.oneof(scalar, fc.dictionary(word, scalar, { maxKeys: 2 }));
    const value = fc.oneof(small, fc.array(small, { maxLength: 2 }));
    const slotsIn = (parent) =>
      typeof parent === 'object' && parent !== null
        ? Object.keys(parent).flatMap((key) => [[parent, key], ...slotsIn(parent[key])])
        : [];
    const edits = fc.array(fc.tuple(place, fc.option(word, { freq: 2 }), value), { minLength: 1, maxLength: 3 });
    const survives = fc.property(file, edits, (name, list) => {
      const document = parse(EXAMPLES[name]);
      for (const [at, newKey, put] of list) {
        const slots = slotsIn(document);
        const [parent, key] = slots[at % slots.length];
        Object.defineProperty(parent, newKey ?? key, {
          value: structuredClone(put),
          enumerable: true,
          configurable: true,
        });
      }
      expectVerdict(name, stringify(document));
    });
    fc.assert(survives, { seed: 1, numRuns: 300 });
  });
});
