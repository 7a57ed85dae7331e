import { type Session, signInBody } from '../../format/session.ts';
import { refuseForeignPage } from '../forgery.ts';
import { loginCookie, logoutCookie } from '../login.ts';
import { bodyOf, discardBody } from '../reading.ts';
import { signingSecretOf } from '../signed.ts';
import type { App } from '../site.ts';

function respond(body: Session | object, cookie?: string): Response {
  return Response.json(body, { headers: { 'cache-control': 'no-store', ...(cookie && { 'set-cookie': cookie }) } });
}

export function sessionRoutes(app: App): void {
  app.get('/v1/session', ({ env, req }) => respond(env.identity.sessionOf(req.raw)));

  app.post('/v1/session', async (call) => {
    const { env, req } = call;
    refuseForeignPage(req.raw, env.deployment.publicUrl);
    const token = (await bodyOf(call, signInBody, '{"token": "hp_…"}')).token.trim();
    const session = env.identity.signIn(req.raw, token);
    return respond(session, loginCookie(req.raw, signingSecretOf(env), session.principal.name, token));
  });

  app.delete('/v1/session', async ({ env, req }) => {
    refuseForeignPage(req.raw, env.deployment.publicUrl);
    await discardBody(req.raw);
    return respond({}, logoutCookie(req.raw));
  });
}
