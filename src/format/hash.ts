import { sha256 } from '@noble/hashes/sha2.js';
import { bytesToHex } from '@noble/hashes/utils.js';
import { canonical } from './json.ts';

const encoder = new TextEncoder();

/** Synchronous, unlike Web Crypto, because the engine hashes inside a transaction. */
export function hashText(text: string): string {
  return bytesToHex(sha256(encoder.encode(text)));
}

export function hashJson(value: unknown): string {
  return hashText(canonical(value));
}

/** 128 bits: for telling values apart where the hash is stored often. */
export function fingerprint(value: unknown): string {
  return hashJson(value).slice(0, 32);
}

export function hashToken(token: string): string {
  return `sha256:${hashText(token)}`;
}
