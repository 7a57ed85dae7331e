import { planBody } from '../../format/plans.ts';
import { bodyOf, sendingOf } from '../reading.ts';
import { type App, gateOf, presenterOf } from '../site.ts';

export function planRoutes(app: App): void {
  app.post('/v1/plans', async (call) => {
    const gate = gateOf(call);
    const body = await bodyOf(call, planBody, '{"description": "Refund orders; finance approves above 100."}');
    return presenterOf(call).started(await gate.plan(body, sendingOf(call)));
  });
}
