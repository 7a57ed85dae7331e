import type { ProblemDocument } from '../format/documents.ts';

/** The server refused. `problem.code` says why. */
export class HoldpointError extends Error {
  override readonly name = 'HoldpointError';
  readonly problem: ProblemDocument;
  /** The run that `run()` had started by then. */
  declare readonly runId?: string;

  constructor(problem: ProblemDocument) {
    super(problem.detail);
    this.problem = problem;
  }
}

/** What a response that is not the expected answer comes to. */
export async function refusalOf(response: Response): Promise<HoldpointError> {
  if (response.headers.get('content-type')?.startsWith('application/problem+json')) {
    return new HoldpointError((await response.json()) as ProblemDocument);
  }
  await response.body?.cancel();
  const { status, statusText: title } = response;
  return new HoldpointError({
    type: 'about:blank',
    title,
    status,
    code: 'UNEXPECTED_RESPONSE',
    detail: `The server answered ${status}, and not as Holdpoint does.`,
    hints: ['Check the URL, and any proxy in front of the server.'],
  });
}
