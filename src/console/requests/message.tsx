import type { VNode } from 'preact';
import type { RequestState } from '../../format/api/documents.ts';
import { Wording } from '../parts/problem.tsx';

/** A request's first line, and the rest. */
export function partsOf({ message }: RequestState): [string, string] {
  const [first = '', ...rest] = message.trim().split('\n');
  return [first, rest.join('\n').replace(/^\n+/, '')];
}

/** Only the engine's own wording has its backticks read: an author's is shown as it is signed. */
export function Message({ of }: { of: RequestState }): VNode | string {
  const [first] = partsOf(of);
  return of.inputType === 'recovery' ? <Wording text={first} /> : first;
}
