import { type Diagnostic, formatDiagnostic } from '../../compiler/diagnostic.ts';
import { portablePath } from '../project/repository.ts';
import { inert } from './text.ts';

function escaped(text: string, special: RegExp): string {
  return inert(text).replace(special, encodeURIComponent);
}

/** GitHub Actions' workflow commands, one a line. Paths count from `root`. */
export function annotations(diagnostics: readonly Diagnostic[], root: string): string {
  const lines = diagnostics.map((diagnostic) => {
    const { severity, code, line, column, length } = diagnostic;
    const file = portablePath(root, diagnostic.file);
    const properties = { file, line, endLine: line, col: column, endColumn: column + length, title: code };
    const listed = Object.entries(properties).map(([name, value]) => `${name}=${escaped(String(value), /[%\n:,]/g)}`);
    // The job's log shows the message alone, so it repeats the position.
    return `::${severity} ${listed.join(',')}::${escaped(formatDiagnostic({ ...diagnostic, file }), /[%\n]/g)}\n`;
  });
  return lines.join('');
}
