import { createParser } from 'eventsource-parser';
import { isValiError } from 'valibot';
import { isObject, type Json } from '../../format/json.ts';
import { LIMITS } from '../../format/limits.ts';
import { parseJson } from '../../format/parse-json.ts';
import { readBytes } from '../read-bytes.ts';
import type { Assembly } from './api.ts';

/** Of a body, or one event of a stream. Either may repeat the request's instructions and tools. */
const LARGEST_BODY = 4 * LIMITS.outputBytes;
/** A stream wraps every few characters in an event. */
const LARGEST_STREAM = 128 * LIMITS.outputBytes;

export interface Received {
  /** With a flaw, as much as came: it may say what was billed. */
  readonly body?: unknown;
  readonly flaw?: 'large' | 'malformed' | 'cut';
  /** What the provider sent in place of an answer, or of the rest of one. */
  readonly error?: Json;
}

/** Reads a 2xx response, whether or not the server has streamed it. */
export async function receive(response: Response, assembly: Assembly): Promise<Received> {
  const streamed = response.body !== null && /^text\/event-stream/i.test(response.headers.get('content-type') ?? '');
  const received = streamed ? await readStream(response.body as ReadableStream, assembly) : await readWhole(response);
  const error = received.error ?? (isObject(received.body) ? received.body.error : undefined);
  return { ...received, error: error ?? undefined };
}

export async function readText(response: Response): Promise<string | undefined> {
  const bytes = await readBytes(response, LARGEST_BODY);
  if (bytes === undefined) await response.body?.cancel();
  return bytes && new TextDecoder().decode(bytes);
}

async function readWhole(response: Response): Promise<Received> {
  const text = await readText(response);
  if (text === undefined) return { flaw: 'large' };
  const parsed = parseJson(text);
  return parsed.ok ? { body: parsed.value } : { flaw: 'malformed' };
}

async function readStream(stream: ReadableStream<Uint8Array>, assembly: Assembly): Promise<Received> {
  const events: string[] = [];
  const parser = createParser({ onEvent: ({ data }) => events.push(data) });
  const decoder = new TextDecoder();
  const ending = (how?: Received): Received => ({ ...how, body: assembly.body });
  let [total, unparsed, kept] = [0, 0, 0];
  try {
    for await (const bytes of stream) {
      parser.feed(decoder.decode(bytes, { stream: true }));
      total += bytes.length;
      unparsed = events.length > 0 ? 0 : unparsed + bytes.length;
      for (const data of events.splice(0).filter(Boolean)) {
        if (data === '[DONE]') return ending();
        const parsed = parseJson(data);
        if (!parsed.ok || !isObject(parsed.value)) return ending({ flaw: 'malformed' });
        const event = parsed.value;
        if (event.error || event.type === 'error') return ending({ error: event.error ?? event });
        kept += assembly.add(event);
      }
      if (total > LARGEST_STREAM || unparsed > LARGEST_BODY || kept > LIMITS.outputBytes) {
        return ending({ flaw: 'large' });
      }
    }
  } catch (error) {
    // Anything else is the connection's end, which matters only if the answer is not whole.
    if (isValiError(error)) return ending({ flaw: 'malformed' });
  }
  return ending(assembly.finished ? undefined : { flaw: 'cut' });
}
