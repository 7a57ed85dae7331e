import assert from 'node:assert/strict';
import { DIAGNOSTIC_CODES, formatDiagnostic } from '../../src/compiler/diagnostic.ts';

/** A diagnostic has a known code, a place in its file, a message and a hint. */
export function checkDiagnostic(diagnostic, text) {
  const { code, line, column, source, message, hint } = diagnostic;
  const shown = formatDiagnostic(diagnostic);
  assert(DIAGNOSTIC_CODES.includes(code), `no such code: ${shown}`);
  assert(Number.isInteger(line) && line >= 1 && line <= text.split(/[\r\n]/).length, `no such line: ${shown}`);
  assert(Number.isInteger(column) && column >= 1 && column <= source.length + 1, `no such column: ${shown}`);
  assert(message.trim() && hint.trim(), `no message or no hint: ${shown}`);
  assert.doesNotMatch(`${message} ${hint}`, /\[object Object\]|`undefined`|\[native code\]/);
}
