import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { DIAGNOSTIC_CODES, formatDiagnostic } from '../../src/compiler/diagnostic.ts';
import { compileProject, isSourcePath } from '../../src/compiler/project.ts';
import { ROOT } from '../support/project.js';

const CASES = join(ROOT, 'spec/conformance/check');

function diagnosticsOf(name) {
  const paths = readdirSync(join(CASES, name)).filter(isSourcePath).sort();
  const files = paths.map((path) => ({ path, file: path, bytes: readFileSync(join(CASES, name, path)) }));
  return compileProject(files).diagnostics;
}

test.each(readdirSync(CASES))('the case %s gives its expected diagnostics', async (name) => {
  const output = `${diagnosticsOf(name).map(formatDiagnostic).join('\n\n')}\n`;
  await expect(output).toMatchFileSnapshot(join(CASES, name, 'expected.txt'));
});

test.each(DIAGNOSTIC_CODES)('the case named %s shows that code', (code) => {
  expect(diagnosticsOf(code).map((diagnostic) => diagnostic.code)).toContain(code);
});

test('the specification has an entry for every code, and for no other', () => {
  const text = readFileSync(join(ROOT, 'spec/diagnostics.md'), 'utf8');
  const entries = [...text.matchAll(/^\| \[`([a-z-]+)`\]\(conformance\/check\/\1\)/gm)].map(([, code]) => code);
  expect(entries).toEqual(DIAGNOSTIC_CODES);
});

test("the specification's sample is real output", () => {
  const [, sample] = /```\n(.*?)\n```/s.exec(readFileSync(join(ROOT, 'spec/diagnostics.md'), 'utf8'));
  expect(diagnosticsOf('unknown-target').map(formatDiagnostic)).toContain(sample);
});
