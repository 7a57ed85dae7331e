export interface Delivery {
  readonly headers: Headers;
  readonly bytes: Uint8Array;
}

/** How one kind of sender signs and names its deliveries. */
export interface Scheme {
  /** What is wrong with the signature, or undefined if it is good. */
  flaw(delivery: Delivery, secret: string, nowMs: number): Promise<string | undefined>;
  deliveryId(delivery: Delivery): string;
  /** A delivery that only tests the connection. */
  isGreeting?(delivery: Delivery): boolean;
}

export const MISMATCH = 'The signature does not match the body.';

const encoder = new TextEncoder();

export async function hmac(key: string | Uint8Array, prefix: string, bytes: Uint8Array): Promise<Uint8Array> {
  const raw = typeof key === 'string' ? encoder.encode(key) : key;
  const imported = await crypto.subtle.importKey('raw', raw, { name: 'HMAC', hash: 'SHA-256' }, false, ['sign']);
  const signed = prefix === '' ? bytes : await new Blob([prefix, bytes]).arrayBuffer();
  return new Uint8Array(await crypto.subtle.sign('HMAC', imported, signed));
}

export function sameText(given: string, expected: string): boolean {
  const [left, right] = [encoder.encode(given), encoder.encode(expected)];
  return left.length === right.length && crypto.subtle.timingSafeEqual(left, right);
}
