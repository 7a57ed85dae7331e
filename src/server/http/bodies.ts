import { describeBytes, LIMITS } from '../../format/limits.ts';
import { overloaded } from '../../format/problems.ts';
import { Refusal } from './refusal.ts';

/** Most starts and replies. They are not counted, so large uploads cannot keep them out. */
const SMALL_BYTES = 16 * 1024;
/** Past the longest wait. Cloudflare can end a request without a word, and its share must not be held for good. */
const FORGET_MS = 2 * LIMITS.waitSeconds * 1000;

/** The large bodies that this isolate holds, from their first byte until they are answered. */
export class Bodies {
  readonly #held = new Map<Request, { bytes: number; readonly since: number }>();

  /** Whether it counts. A runner's results and evidence finish work that was taken, and are never refused. */
  static counts(request: Request): boolean {
    // The length first, as reading `body` makes a stream.
    if (Number(request.headers.get('content-length') ?? Infinity) <= SMALL_BYTES || request.body === null) return false;
    return !/^\w+:\/\/[^/]*\/v1\/runner\//.test(request.url);
  }

  /** What has arrived is counted, and not what was declared, which costs a sender nothing. */
  grow(request: Request, bytes: number): void {
    const now = Date.now();
    const share = this.#held.get(request) ?? { bytes, since: now };
    share.bytes = bytes;
    if (bytes <= SMALL_BYTES) return;
    this.#held.set(request, share);
    let total = 0;
    for (const [each, held] of this.#held) {
      if (held.since + FORGET_MS < now) this.#held.delete(each);
      else total += held.bytes;
    }
    if (total <= LIMITS.heldBodyBytes) return;
    this.release(request);
    throw new Refusal(overloaded(`${describeBytes(LIMITS.heldBodyBytes)} of bodies are being handled`));
  }

  release(request: Request): void {
    this.#held.delete(request);
  }
}
