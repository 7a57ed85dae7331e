import type { Bytes } from '../data/bytes.ts';

/** Only pictures that cannot hold a script: a blob's address has the console's origin, and can be opened in a tab. */
const RASTERS = [
  ['image/png', /^89504e470d0a1a0a/],
  ['image/jpeg', /^ffd8ff/],
  ['image/gif', /^474946383[79]61/],
  ['image/webp', /^52494646.{8}57454250/],
] as const;

/** By the bytes alone, since a command chooses the name. */
export function rasterType(bytes: Bytes): string | undefined {
  const start = Array.from(bytes.subarray(0, 12), (byte) => byte.toString(16).padStart(2, '0')).join('');
  return RASTERS.find(([, signature]) => signature.test(start))?.[0];
}

/** Undefined unless they are UTF-8. */
export function textOf(bytes: Bytes): string | undefined {
  try {
    return bytes.includes(0) ? undefined : new TextDecoder('utf-8', { fatal: true }).decode(bytes);
  } catch {
    return undefined;
  }
}
