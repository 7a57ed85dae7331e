import { getCookie } from 'hono/cookie';
import { fingerprint, hashToken } from '../format/hash.ts';
import { own } from '../format/json.ts';
import type { Caller } from '../format/settings.ts';
import { sign, verify } from '../format/signing.ts';
import { refuse } from './refusal.ts';
import { signingSecretOf } from './signed.ts';
import type { Call } from './site.ts';

const COOKIE = 'holdpoint_login';
const LOGIN_SECONDS = 12 * 3600;

/** A browser sends its cookie with a form from any site, and says truthfully which site that was. */
export function refuseForeignForm({ req, env }: Call): void {
  const origin = req.header('origin');
  if (
    req.method !== 'POST' ||
    origin === new URL(req.url).origin ||
    (origin !== undefined && origin === env.deployment.publicUrl)
  ) {
    return;
  }
  refuse('FORBIDDEN', 'The form was not sent from this site.', 'Open the page again, and answer there.');
}

/** The `Set-Cookie` for whoever holds this token, if anyone does. */
export function loginCookie(call: Call, token: string): string | undefined {
  const caller = call.env.identity.holderOf(token);
  if (caller === undefined) return undefined;
  const login = sign(signingSecretOf(call.env), 'login', {
    principal: caller.name,
    token: fingerprint(hashToken(token)),
    expiresAt: Date.now() + 1000 * LOGIN_SECONDS,
  });
  const secure = call.req.header('origin')?.startsWith('https:') ? '; Secure' : '';
  return `${COOKIE}=${login}; Path=/; Max-Age=${LOGIN_SECONDS}; HttpOnly; SameSite=Lax${secure}`;
}

export function loggedIn(call: Call): Caller | undefined {
  const { settings, principals, signingSecret } = call.env.deployment;
  const login = signingSecret === undefined ? undefined : verify(signingSecret, 'login', getCookie(call, COOKIE) ?? '');
  if (login === undefined || Date.now() >= login.expiresAt) return undefined;
  if (!own(settings.principals, login.principal)?.tokens?.some((hash) => fingerprint(hash) === login.token)) {
    return undefined;
  }
  refuseForeignForm(call);
  return principals.get(login.principal);
}
