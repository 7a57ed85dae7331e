import { replyBody } from '../../format/documents.ts';
import { bodyOf, pagingOf, sendingOf } from '../reading.ts';
import { refuse } from '../refusal.ts';
import { type App, gateOf, presenterOf } from '../site.ts';

const EXAMPLE = '{"values": {"name": "value"}} or {"cancel": true}';

export function requestRoutes(app: App): void {
  app.get('/v1/requests', async (call) => {
    const { items, cursor } = await gateOf(call).requests(pagingOf(call, /^\w{9}req_\w{22,30}$/));
    const presenter = presenterOf(call);
    return Response.json({ requests: items.map((request) => presenter.request(request)), cursor });
  });

  app.get('/v1/requests/:id', async (call) =>
    Response.json(presenterOf(call).request(await gateOf(call).request(call.req.param('id')))),
  );

  app.post('/v1/requests/:id/reply', async (call) => {
    const gate = gateOf(call);
    const body = await bodyOf(call, replyBody, EXAMPLE);
    // A body that was forgotten must not accept the defaults.
    if ((body.values === undefined) !== (body.cancel === true)) {
      refuse('INVALID_REQUEST', 'A reply has either `values` or `cancel`.', `Send a body such as ${EXAMPLE}.`);
    }
    return Response.json(presenterOf(call).run(await gate.reply(call.req.param('id'), body, sendingOf(call))));
  });
}
