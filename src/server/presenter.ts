import type { ProblemDocument, RequestDocument, RequestState, RunDocument, RunState } from '../format/documents.ts';
import type { Json } from '../format/json.ts';
import { AS_HEADER, type LocalOptions } from '../format/local.ts';
import { PROBLEM_STATUS, type Problem } from '../format/problems.ts';
import { shellWord, shellWords } from '../format/shell.ts';
import { exampleValues } from './example.ts';
import { guidanceFor } from './guidance.ts';

const TITLES: Record<number, string> = {
  400: 'Bad Request',
  401: 'Unauthorized',
  403: 'Forbidden',
  404: 'Not Found',
  405: 'Method Not Allowed',
  409: 'Conflict',
  413: 'Content Too Large',
  422: 'Unprocessable Content',
  500: 'Internal Server Error',
  503: 'Service Unavailable',
};

/** Makes documents for one HTTP request, with ways to answer that work where the caller is. */
export class Presenter {
  readonly #local: LocalOptions | undefined;
  readonly #request: Request;

  constructor(local: LocalOptions | undefined, request: Request) {
    this.#local = local;
    this.#request = request;
  }

  run(run: RunState): RunDocument {
    return { ...run, requests: run.requests.map((request) => this.request(request)) };
  }

  request(request: RequestState): RequestDocument {
    const local = this.#local;
    const { url, headers } = this.#request;
    const origin = local?.origin ?? new URL(url).origin;
    const resumeUrl = `${origin}/v1/requests/${request.id}/reply`;
    const values = exampleValues(request);
    const trusted = local !== undefined && local.mode !== 'serve';
    const as = trusted ? headers.get(AS_HEADER) : null;
    const pairs = Object.entries(values).map(([name, value]) => `${name}=${argumentText(value)}`);
    const flags = trusted ? [...local.cli.flags, ...(as ? ['--as', as] : [])] : ['--url', origin];
    const credentials = trusted
      ? as
        ? ` -H ${shellWord(`Holdpoint-As: ${as}`)}`
        : ''
      : ' -H "Authorization: Bearer $HOLDPOINT_TOKEN"';
    return {
      ...request,
      guidance: guidanceFor(request),
      resumeUrl,
      exampleCommand: `${local?.cli.program ?? 'holdpoint'} ${shellWords(['reply', request.id, ...pairs, ...flags])}`,
      exampleCurl: `curl -s ${shellWord(resumeUrl)}${credentials} -H 'Content-Type: application/json' -d ${shellWord(inertJson({ values }))}`,
    };
  }

  problem({ request, ...problem }: Problem): ProblemDocument {
    const status = PROBLEM_STATUS[problem.code];
    return {
      type: 'about:blank',
      title: TITLES[status] as string,
      status,
      ...problem,
      ...(request && { request: this.request(request) }),
    };
  }
}

/** JSON with no character that a terminal would act on while it is pasted. */
function inertJson(value: Json): string {
  return JSON.stringify(value).replace(
    /[\p{Cc}\p{Bidi_Control}\u2028\u2029]/gu,
    (char) => `\\u${char.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

function argumentText(value: Json): string {
  return typeof value === 'string' ? value.replace(/[\p{Cc}\p{Bidi_Control}\u2028\u2029]+/gu, ' ') : inertJson(value);
}
