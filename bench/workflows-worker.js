// The benchmark's workloads as Cloudflare Workflows, behind the same routes as the floor's.
import { WorkflowEntrypoint } from 'cloudflare:workers';

export class Cycle extends WorkflowEntrypoint {
  async run({ payload }, step) {
    const one = await step.do('one', async () => payload.n + 1);
    const two = await step.do('two', async () => one + 1);
    const three = await step.do('three', async () => two + 1);
    const answer = await step.waitForEvent('ask', { type: 'reply' });
    const four = await step.do('four', async () => three + answer.payload.more);
    return { n: await step.do('five', async () => four + 1) };
  }
}

export class Chain extends WorkflowEntrypoint {
  async run({ payload: { steps, url } }, step) {
    let output;
    for (let n = 1; n <= steps; n++) {
      const call = async () => (await fetch(url, { method: 'POST', body: JSON.stringify({ n }) })).json();
      output = await step.do(`call ${n}`, call);
    }
    return output;
  }
}

const POLL_MS = 4;
let waiting = 0;

/** Polled here, which spares a round trip, and more slowly the more callers wait, so that polls never crowd out steps. */
async function result(instance) {
  waiting++;
  try {
    for (;;) {
      await scheduler.wait(POLL_MS * waiting);
      const state = await instance.status();
      if (['complete', 'errored', 'terminated'].includes(state.status)) return state;
    }
  } finally {
    waiting--;
  }
}

const ROUTES = {
  // It does not wait for the pause, since an early event is buffered. That favours Workflows.
  '/start': async (env, params) => ({ id: (await env.CYCLE.create({ params })).id }),
  async '/reply'(env, { id, more }) {
    const instance = await env.CYCLE.get(id);
    await instance.sendEvent({ type: 'reply', payload: { more } });
    return result(instance);
  },
  '/chain': async (env, params) => result(await env.CHAIN.create({ params })),
};

export default {
  fetch: async (request, env) => Response.json(await ROUTES[new URL(request.url).pathname](env, await request.json())),
};
