import { textIn, waitMsOf } from '../http/parameters.ts';
import { type App, gateOf } from '../site.ts';

export function changeRoutes(app: App): void {
  app.get('/v1/changes', async (call) => {
    const cursor = await gateOf(call).changes(textIn(call, 'cursor'), waitMsOf(call));
    return Response.json({ cursor });
  });
}
