/** Coding agents set one of these for the commands that they run. */
const AGENT_VARIABLES = [
  'CLAUDECODE',
  'CLAUDE_CODE',
  'CODEX_THREAD_ID',
  'GEMINI_CLI',
  'OPENCODE',
  'COPILOT_CLI',
  'VSCODE_AGENT',
  'ANTIGRAVITY_AGENT',
];

/** Who reads the output: a program, a person who can be asked, or a person who cannot, as in a pipe or a CI log. */
export type Audience = 'program' | 'terminal' | 'log';

export function audienceOf(argv: readonly string[]): Audience {
  const { env, stdin, stdout } = process;
  // Cursor sets its trace id in the terminals of people too.
  const agent = AGENT_VARIABLES.some((name) => env[name]) || (env.CURSOR_TRACE_ID && env.COMPOSER_NO_INTERACTION);
  if (argv.includes('--json') || agent) return 'program';
  return stdin.isTTY && stdout.isTTY && !env.CI && env.TERM !== 'dumb' ? 'terminal' : 'log';
}
