import type { YAMLError } from 'yaml';
import { clip } from '../format/wording.ts';

const KEY_AND_VALUE = /^\s*(?:- +)?([\w-]+): +(\S.*)$/;
const IN_FLOW = /([\w-]+): +([^,{}[\]"']*\$\{\{.*?\}\}[^,{}[\]]*)/;

/** Shows the line as it should be written, for the many ways in which an expression looks like YAML syntax. */
export function quotingHint(line: string): string {
  const short = clip(line, 300);
  const whole = KEY_AND_VALUE.exec(short);
  const inFlow = whole === null || /^(\{(?!\{)|\[)/.test(whole[2] ?? '');
  const [, key, value] = (inFlow ? (IN_FLOW.exec(whole?.[2] ?? short) ?? whole) : whole) ?? [];
  if (value === undefined) return 'put text that holds YAML punctuation in quotes';
  return `quote it: ${key}: ${JSON.stringify(value.trim().replace(/(?<!\$)\{\{/g, '$$$&'))}`;
}

export function syntaxHint({ code }: YAMLError, line: string): string {
  if (code === 'TAB_AS_INDENT') return 'indent with spaces, not tabs';
  if (code === 'MULTIPLE_DOCS') return 'keep one document in a file';
  if (code === 'BAD_DQ_ESCAPE') return "in double quotes a backslash starts an escape; use 'single quotes'";
  const value = KEY_AND_VALUE.exec(clip(line, 300))?.[2] ?? '';
  if (line.includes('{{') || /: |^[!&*@`%]|^(["']).*\1\s*\S/.test(value.startsWith('{') ? '' : value))
    return quotingHint(line);
  return code === 'MISSING_CHAR' && /["']/.test(line)
    ? 'close the quote'
    : 'check the indentation here and just above, that brackets are closed, and that each key has `: ` after it';
}
