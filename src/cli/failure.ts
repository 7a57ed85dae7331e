/** A command cannot do what it was asked, for a reason that the user can mend. */
export class CliFailure extends Error {
  readonly code: string;
  readonly hints: readonly string[];

  constructor(code: string, message: string, ...hints: string[]) {
    super(message);
    this.code = code;
    this.hints = hints;
  }
}

/** The code of wrong usage, which exits 2. */
export const USAGE = 'USAGE';

export function errorCodeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException | undefined)?.code;
}
