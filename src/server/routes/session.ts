import { signInBody } from '../../format/api/session.ts';
import { bodyOf, discardBody } from '../http/request-body.ts';
import { refuseForeignPage } from '../identity/forgery.ts';
import { loginCookie, logoutCookie } from '../identity/login.ts';
import { signingSecretOf } from '../identity/signed.ts';
import type { App } from '../site.ts';

export function sessionRoutes(app: App): void {
  app.get('/v1/session', ({ env, req }) => Response.json(env.identity.sessionOf(req.raw)));

  app.post('/v1/session', async (call) => {
    const { env, req } = call;
    refuseForeignPage(req.raw, env.deployment.publicUrl);
    const token = (await bodyOf(call, signInBody, '{"token": "hp_…"}')).token.trim();
    const session = env.identity.signIn(req.raw, token);
    const cookie = loginCookie(req.raw, signingSecretOf(env), session.principal.name, token);
    return Response.json(session, { headers: { 'set-cookie': cookie } });
  });

  app.delete('/v1/session', async ({ env, req }) => {
    refuseForeignPage(req.raw, env.deployment.publicUrl);
    await discardBody(req.raw);
    return Response.json({}, { headers: { 'set-cookie': logoutCookie(req.raw) } });
  });
}
