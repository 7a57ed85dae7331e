import { bucketOfRun } from '../../format/ids.ts';
import { verify } from '../../format/signing.ts';
import { unwrap } from '../gate.ts';
import { replyOf } from '../reply-body.ts';
import { refuseLink, signingSecretOf } from '../signed.ts';
import type { App } from '../site.ts';

export function callbackRoutes(app: App): void {
  app.post('/callbacks/:token', async (call) => {
    const claim = verify(signingSecretOf(call.env), 'callback', call.req.param('token')) ?? refuseLink();
    const { as, ...body } = await replyOf(call, { bare: true });
    return Response.json(
      unwrap(
        await call.env.partitions.send(bucketOfRun(claim.runId), 'callback', { ...claim, body, loose: as !== 'reply' }),
      ),
    );
  });
}
