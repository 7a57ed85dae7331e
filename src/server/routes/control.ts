import { hashText } from '../../format/hash.ts';
import { CONTROL_HEADER, CONTROL_PATH } from '../../format/local.ts';
import { unwrap } from '../gate.ts';
import { waitMsOf } from '../reading.ts';
import type { App } from '../site.ts';

/** For the CLI that started this runtime. To anyone else, and on Cloudflare, the route does not exist. */
export function controlRoutes(app: App): void {
  app.post(`${CONTROL_PATH}/:action{wake|drain}`, async (call) => {
    const { deployment, partitions } = call.env;
    const key = deployment.local?.controlKey;
    if (key === undefined || hashText(call.req.header(CONTROL_HEADER) ?? '') !== hashText(key)) return call.notFound();
    if (deployment.local?.mode !== 'command') partitions.origin = new URL(call.req.url).origin;
    unwrap(await partitions.sendToAll(call.req.param('action') as 'wake' | 'drain', { waitMs: waitMsOf(call) }));
    return Response.json({});
  });
}
