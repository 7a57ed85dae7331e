import * as v from 'valibot';
import { type Json, type JsonObject, json, jsonObject, type Path } from './json.ts';
import { key, requiredKey, template } from './keys.ts';
import type { CallbackClaim } from './signing.ts';

export const HTTP_METHODS = ['GET', 'HEAD', 'POST', 'PUT', 'PATCH', 'DELETE', 'OPTIONS'];

/** On every call an action makes, so that a server which trusts loopback can refuse it. */
export const CALL_HEADER = 'holdpoint-call';

const httpInput = v.strictObject({
  url: requiredKey(template, 'An expression at the very start is the base; later ones are percent-encoded.'),
  method: key(template, 'Default: GET, or POST with a body.'),
  query: key(v.union([jsonObject, template]), 'Query parameters. A list repeats its name; null leaves it out.'),
  headers: key(
    v.union([v.record(v.string(), v.nullable(template)), template]),
    'Request headers; null leaves one out.',
  ),
  basic_auth: key(v.strictObject({ username: template, password: template }), 'Credentials for HTTP Basic.'),
  body: key(json, 'Sent as JSON, as a form if `content-type` says so, or as it is if it is text.'),
  response: key(v.picklist(['body', 'full']), 'The output: the parsed body (default), or {status, headers, body}.'),
});

export interface BuiltIn {
  readonly input: v.GenericSchema<JsonObject>;
  /** Whether it leaves the engine. Only a call can carry a secret, time out or be retried. */
  readonly calls: boolean;
  /** The key of `with` that is rendered as a URL. */
  readonly urlKey?: string;
}

export const BUILT_INS: { readonly [name: string]: BuiltIn } = {
  set: { input: jsonObject, calls: false },
  http: { input: httpInput as v.GenericSchema<JsonObject>, calls: true, urlKey: 'url' },
};

/** Stands for a secret, or for the signed URL of a callback. */
export type SecretPart = { readonly encode: boolean } & (
  | { readonly secret: string }
  | { readonly callback: CallbackClaim; readonly origin: string }
);

/** A string of `with` that holds secrets. It is kept apart from the data, which therefore cannot imitate it. */
export type Withheld = { readonly path: Path; readonly parts: readonly (string | SecretPart)[] };

/** A call as it is stored: rendered, but for its secrets. */
export type Call = {
  readonly uses: string;
  readonly with: JsonObject;
  readonly withheld: readonly Withheld[];
  readonly timeoutMs: number;
  readonly idempotencyKey: string;
  /** A notification: its URL is in the settings, and its body may hold a signed link, so it follows no redirect. */
  readonly notice?: true;
};

export type Failure = {
  readonly code: string;
  readonly message: string;
  readonly hints: readonly string[];
  /** The HTTP status, where a server answered. */
  readonly status?: number;
  /** For a block: the inner node that failed, and its item or branch. */
  readonly node?: string | null;
  readonly index?: number;
  readonly branch?: string;
};

export type CallResult =
  | { readonly ok: true; readonly output: Json }
  | { readonly ok: false; readonly failure: Failure; readonly retryable: boolean; readonly retryAfterMs?: number };
