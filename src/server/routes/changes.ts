import { waitMsOf } from '../reading.ts';
import { type App, gateOf } from '../site.ts';

export function changeRoutes(app: App): void {
  app.get('/v1/changes', async (call) => {
    const cursor = await gateOf(call).changes(call.req.query('cursor') || undefined, waitMsOf(call));
    return Response.json({ cursor }, { headers: { 'cache-control': 'no-store' } });
  });
}
