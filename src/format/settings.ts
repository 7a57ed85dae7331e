import * as v from 'valibot';
import { BUCKETS } from './ids.ts';
import { json } from './json.ts';
import { formatVersion, identifier, key, slug, wholeNumber } from './keys.ts';

export const PERMISSIONS = [
  'read',
  'start',
  'reply',
  'approve',
  'operate',
  'run_code',
  'open_change_request',
  'audit',
] as const;
export type Permission = (typeof PERMISSIONS)[number];

/** The caller under `dev` and in the CLI's local mode. */
export const DEV = 'dev';

export const principalName = v.pipe(
  v.string(),
  v.regex(/^(?!x-)[A-Za-z][A-Za-z0-9_.-]{0,99}$/, 'a letter, then up to 99 letters, digits, _, . and -'),
);

const tokenHash = v.pipe(
  v.string(),
  v.regex(/^sha256:[0-9a-f]{64}$/, 'the hash that `holdpoint token` writes: sha256: and 64 hex digits'),
  // A mistake here is most often the token itself.
  v.metadata({ sensitive: true }),
);

const principal = v.strictObject({
  kind: key(
    v.picklist(['human', 'agent']),
    'An agent approves only where `approvers` names it or its role. Default: human.',
  ),
  email: key(
    v.pipe(v.string(), v.regex(/^[^\s@]+@[^\s@]+$/, 'an email address')),
    'Another name for the principal in `approvers` and `assignees`.',
  ),
  roles: key(v.array(v.string()), 'The roles that the principal holds.'),
  tokens: key(v.array(tokenHash), "Hashes of the principal's bearer tokens."),
});

const policy = v.strictObject({
  allow_private: key(v.boolean(), 'Let actions call private and loopback addresses under `serve`. Default: false.'),
});

export const settingsFile = v.strictObject({
  holdpoint: formatVersion,
  vars: key(v.record(identifier, json), 'Values that expressions read as `vars.NAME`.'),
  secrets: key(v.array(identifier), 'The names of secrets. Values come from the environment.'),
  roles: key(v.record(slug, v.array(v.picklist(PERMISSIONS))), 'Roles and their permissions.'),
  principals: key(v.record(principalName, principal), 'The people and agents who may call the API.'),
  policy: key(policy, 'Limits on the whole project.'),
  partitions: key(
    wholeNumber(1, BUCKETS),
    'Durable Objects that hold runs. Default: 16 on Cloudflare, 1 on one machine.',
  ),
});
export type Settings = v.InferOutput<typeof settingsFile>;

/** Whoever is calling, as the settings describe them at this moment. */
export interface Caller {
  readonly name: string;
  readonly kind: 'human' | 'agent';
  readonly email?: string;
  readonly roles: readonly string[];
  readonly permissions: readonly Permission[];
}
