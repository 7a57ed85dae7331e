/** A command cannot do what it was asked, for a reason that the user can mend. */
export class CliFailure extends Error {
  readonly code: string;
  readonly hints: readonly string[];

  constructor(code: string, message: string, ...hints: string[]) {
    super(message);
    this.code = code;
    this.hints = hints;
  }

  withHint(hint: string): CliFailure {
    return new CliFailure(this.code, this.message, ...this.hints, hint);
  }
}

/** The code of wrong usage. */
export const USAGE = 'USAGE';

export const exitCodeOf = (code: string): number => (code === USAGE ? 2 : 1);

export function errorCodeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
