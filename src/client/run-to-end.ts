import type { RequestDocument, RunDocument } from '../format/documents.ts';
import type { JsonObject } from '../format/json.ts';
import type { Client } from './client.ts';
import { HoldpointError } from './error.ts';
import type { RunOptions } from './library.ts';
import { FIRST_ATTEMPTS, LATER_ATTEMPTS, retried, unlessAborted } from './retry.ts';
import { hasEnded, POLL_SECONDS } from './waiting.ts';

/** A callback that cannot learn from its errors must not call the server for ever. */
const FRUITLESS_ANSWERS = 10;

export async function runToEnd(
  client: Client,
  pipeline: string,
  input: JsonObject,
  options: RunOptions,
): Promise<RunDocument> {
  const { signal, idempotencyKey = crypto.randomUUID() } = options;
  let run = await retried(FIRST_ATTEMPTS, signal, () => client.start(pipeline, input, { idempotencyKey, signal }));
  const left = new Set<string>();
  while (!hasEnded(run.status)) {
    const { id, seq: after, requests } = run;
    const request = requests.find((each) => each.canReply && !left.has(each.id));
    const answered = request && (await answer(client, request, options));
    if (request && !answered) left.add(request.id);
    run =
      answered ?? (await retried(LATER_ATTEMPTS, signal, () => client.get(id, { after, wait: POLL_SECONDS, signal })));
  }
  return run;
}

/** Asks until the request wants no more of this caller. Undefined where it is somebody else's to answer. */
async function answer(
  client: Client,
  first: RequestDocument,
  { onQuestion, signal }: RunOptions,
): Promise<RunDocument | undefined> {
  let request = first;
  let refusal: HoldpointError | undefined;
  for (let fruitless = 0; fruitless < FRUITLESS_ANSWERS; ) {
    signal?.throwIfAborted();
    const { id, digest, collected } = request;
    const reply = await unlessAborted(Promise.resolve(onQuestion?.(request, refusal?.problem.errors ?? [])), signal);
    if (reply === undefined) return undefined;
    const sending = { idempotencyKey: crypto.randomUUID(), signal };
    try {
      const run = await retried(LATER_ATTEMPTS, signal, () => client.reply(id, { digest, ...reply }, sending));
      const stillOpen = run.requests.find((each) => each.id === id && each.canReply);
      if (stillOpen === undefined) return run;
      [request, refusal] = [stillOpen, undefined];
    } catch (error) {
      if (!(error instanceof HoldpointError)) throw error;
      if (error.problem.code === 'REQUEST_CLOSED') return undefined;
      if (error.problem.code !== 'INVALID_INPUT') throw error;
      [request, refusal] = [error.problem.request ?? request, error];
    }
    if (Object.keys(request.collected).length <= Object.keys(collected).length) fruitless++;
  }
  throw refusal ?? new Error(`onQuestion keeps leaving out ${request.missingFields.join(', ')} of ${request.id}.`);
}
