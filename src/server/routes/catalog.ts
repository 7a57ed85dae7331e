import { refuse } from '../refusal.ts';
import { type App, gateOf } from '../site.ts';

export function catalogRoutes(app: App): void {
  app.get('/v1/catalog', async (call) => Response.json(await gateOf(call).catalog()));

  app.get('/v1/catalog/file', async (call) => {
    const gate = gateOf(call);
    const path =
      call.req.query('path') || refuse('INVALID_REQUEST', '`path` is missing.', 'Give one that /v1/catalog lists.');
    return Response.json(await gate.catalogFile(path));
  });
}
