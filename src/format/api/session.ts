import * as v from 'valibot';
import { names } from '../files/keys.ts';
import { PERMISSIONS } from '../files/settings.ts';

/** Goes with every call that changes something on the strength of a cookie. No page of another origin can send it. */
export const CONSOLE_HEADER = 'holdpoint-console';

export const session = v.object({
  principal: v.object({
    name: v.string(),
    kind: v.picklist(['human', 'agent']),
    roles: names,
    permissions: v.pipe(v.array(v.picklist(PERMISSIONS)), v.readonly()),
  }),
  /** What the caller showed. `Holdpoint-As` changes the principal, and not this. */
  via: v.picklist(['local', 'token', 'login', 'oidc']),
  /** Whom `Holdpoint-As` may name. */
  actAs: names,
  /** Whether this is `holdpoint dev`, where the project's files are at hand. */
  editable: v.boolean(),
});
export type Session = v.InferOutput<typeof session>;

export const signInBody = v.strictObject({ token: v.string() });
