import { bytesToHex } from '@noble/hashes/utils.js';
import { hashText } from '../../format/hash.ts';
import { isObject } from '../../format/json.ts';
import { readBody } from './payload.ts';
import { hmac, MISMATCH, type Scheme, sameText, staleness } from './scheme.ts';

const SIGNATURE = 'linear-signature';
const TOLERANCE_SECONDS = 60;

export const linear: Scheme = {
  async flaw({ headers, bytes }, secret, nowMs) {
    const given = headers.get(SIGNATURE);
    if (given === null) return 'The request has no Linear-Signature header.';
    if (!sameText(given, bytesToHex(await hmac(secret, '', bytes)))) return MISMATCH;
    const { body } = readBody(bytes, {});
    const sentMs = body.ok && isObject(body.value) ? body.value.webhookTimestamp : undefined;
    return staleness(typeof sentMs === 'number' ? sentMs / 1000 : Number.NaN, nowMs, TOLERANCE_SECONDS);
  },
  deliveryId: ({ headers }) => headers.get('linear-delivery') || hashText(headers.get(SIGNATURE) ?? ''),
};
