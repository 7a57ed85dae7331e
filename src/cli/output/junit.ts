import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname } from 'node:path';

export interface JunitCase {
  readonly suite: string;
  readonly name: string;
  readonly file?: string;
  readonly line?: number;
  readonly failure?: { readonly message: string; readonly text: string };
}

/** Characters that XML 1.0 cannot hold, even as references, become U+FFFD. */
function escaped(text: string): string {
  return text
    .toWellFormed()
    .replace(/(?![\t\n\r])[\p{Cc}\uFFFE\uFFFF]/gu, '\uFFFD')
    .replace(/[&<>"]/g, (char) => `&#${char.charCodeAt(0)};`);
}

function attributes(values: { readonly [name: string]: string | number | undefined }): string {
  return Object.entries(values)
    .map(([name, value]) => (value === undefined ? '' : ` ${name}="${escaped(String(value))}"`))
    .join('');
}

function totals(name: string, cases: readonly JunitCase[]): string {
  return attributes({ name, tests: cases.length, failures: cases.filter(({ failure }) => failure).length, errors: 0 });
}

function caseElement({ suite, name, file, line, failure }: JunitCase): string {
  const opening = `    <testcase${attributes({ classname: suite, name, file, line })}`;
  if (failure === undefined) return `${opening}/>`;
  const inner = `<failure${attributes({ message: failure.message })}>${escaped(failure.text)}</failure>`;
  return `${opening}>\n      ${inner}\n    </testcase>`;
}

export function writeJunit(file: string, cases: readonly JunitCase[]): void {
  const suites = [...new Set(cases.map(({ suite }) => suite))].flatMap((name) => {
    const own = cases.filter(({ suite }) => suite === name);
    return [`  <testsuite${totals(name, own)}>`, ...own.map(caseElement), '  </testsuite>'];
  });
  const lines = ['<?xml version="1.0" encoding="UTF-8"?>', `<testsuites${totals('holdpoint', cases)}>`, ...suites];
  mkdirSync(dirname(file), { recursive: true });
  writeFileSync(file, `${lines.join('\n')}\n</testsuites>\n`);
}
