import { expect, onTestFinished, test } from 'vitest';
import { inProcessWorkspace } from '../support/cli-in-process.js';
import { outsideService } from '../support/http.js';

test('a run is paused, told, resumed, retried and forked from the command line', async () => {
  let status = 400;
  const service = await outsideService(() => ({ status, body: {} }));
  onTestFinished(service.close);
  const { json, dev } = inProcessWorkspace({
    'workflows/job.yaml': `
      input: { n: integer }
      nodes:
        ask: { type: follow-up, fields: { zip: string }, next: send }
        send: { type: action, uses: http, with: { url: "${service.url}/" }, next: done }
        done: { type: end, output: { n: "\${{ input.n }}", zip: "\${{ nodes.ask.zip }}" } }`,
  });
  await dev();
  const last = async (...args) => (await json(args)).last;

  const { id, runId } = await last('run', 'job', 'n=1');
  expect((await last('pause', runId)).run.paused).toBe(true);
  expect((await last('say', runId, 'Go', 'on.')).stage).toBe('complete');
  expect((await json(['logs', runId])).stdout).toContain('Go on.');
  expect(await last('say', runId, '')).toMatchObject({ errorCode: 'USAGE', error: 'The message is empty.' });
  expect((await last('reply', id, 'zip=1')).nextSteps[0]).toContain(`resume ${runId}`);
  expect((await last('resume', runId)).hints.join()).toContain(`retry ${runId}`);
  status = 200;
  expect((await last('retry', runId)).result).toEqual({ n: 1, zip: '1' });
  expect((await last('fork', runId, 'n=2', '--from', 'ask', '--answer', 'zip=22')).result).toEqual({ n: 2, zip: '22' });
});
