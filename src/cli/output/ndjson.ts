import { hasEnded } from '../../format/documents.ts';
import { USAGE } from '../failure.ts';
import { progressLine } from './describe.ts';
import { writeErrorLog } from './error-log.ts';
import type { Failed, Output, Reached } from './output.ts';

/** One JSON object a line, each with a `stage`, and nothing else on standard output. */
export function ndjsonOutput(stateFolder: () => string): Output {
  const lines: string[] = [];
  const emit = (line: object): void => {
    const text = JSON.stringify(line);
    if (lines.push(text) > 200) lines.shift();
    process.stdout.write(`${text}\n`);
  };

  const fail = ({ kind: _, code, message, stack, ...rest }: Failed, extra: object = {}): number => {
    const line = { stage: 'error', success: false, errorCode: code, error: message, ...rest, ...extra };
    emit({ ...line, errorLogPath: writeErrorLog(stateFolder(), [...lines, JSON.stringify({ ...line, stack })]) });
    return code === USAGE ? 2 : 1;
  };

  const reach = ({ run, nextSteps }: Reached): number => {
    const [request] = run.requests;
    if (run.status === 'completed') emit({ stage: 'complete', success: true, result: run.output, run, nextSteps });
    else if (request !== undefined) emit({ stage: 'needs_input', success: false, ...request, run });
    else if (!hasEnded(run.status)) emit({ stage: 'waiting', success: false, run, nextSteps });
    else {
      const { code, message, hints } = run.error ?? {
        code: run.status.toUpperCase(),
        message: `The run is ${run.status}.`,
        hints: [],
      };
      return fail(
        { kind: 'error', code, message, hints: [...hints, `Read what happened with: ${nextSteps.at(-1)}`] },
        { run },
      );
    }
    return 0;
  };

  return {
    progress: (message, details) => emit({ stage: 'progress', message, node: null, ...details }),
    notice: (message) => emit({ stage: 'progress', message, node: null }),
    event(event) {
      const message = progressLine(event);
      if (message !== undefined) emit({ stage: 'progress', message, node: event.node });
    },
    diagnostic: (diagnostic) => emit({ stage: 'diagnostic', ...diagnostic }),
    finish(outcome) {
      if (outcome.kind === 'error') return fail(outcome);
      if (outcome.kind === 'run') return reach(outcome);
      emit({
        stage: 'complete',
        success: true,
        result: outcome.result,
        run: outcome.run,
        nextSteps: outcome.nextSteps ?? [],
      });
      return 0;
    },
  };
}
