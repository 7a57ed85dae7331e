import { useRef, useState } from 'preact/hooks';
import type { ProblemDocument } from '../../format/api/documents.ts';
import { isUnanswered, problemOf } from './api.ts';
import { refresh } from './live.ts';

export interface Action {
  readonly busy: boolean;
  readonly problem?: ProblemDocument;
  /** Gives the result, or undefined after a failure. `intent` is whatever tells one act from another. */
  run<T>(intent: unknown, work: (idempotencyKey: string) => Promise<T>): Promise<T | undefined>;
  clear(): void;
}

/** `randomUUID` is missing over plain HTTP. */
const newKey = (): string => crypto.getRandomValues(new Uint32Array(4)).join('-');

/** Something that changes the server. If no answer comes, doing the same again sends the same idempotency key. */
export function useAction(): Action {
  const [state, setState] = useState<Pick<Action, 'busy' | 'problem'>>({ busy: false });
  const unanswered = useRef<{ intent: string; key: string } | undefined>(undefined);
  const running = useRef(false);
  return {
    ...state,
    clear: () => setState({ busy: running.current }),
    async run(what, work) {
      if (running.current) return undefined;
      const intent = JSON.stringify(what);
      const key = unanswered.current?.intent === intent ? unanswered.current.key : newKey();
      [running.current, unanswered.current] = [true, undefined];
      setState({ busy: true });
      try {
        const result = await work(key);
        setState({ busy: false });
        return result;
      } catch (error) {
        const problem = problemOf(error);
        if (isUnanswered(problem)) unanswered.current = { intent, key };
        setState({ busy: false, problem });
        return undefined;
      } finally {
        running.current = false;
        refresh();
      }
    },
  };
}
