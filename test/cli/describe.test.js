import { expect, test } from 'vitest';
import { describeRun } from '../../src/cli/output/describe.ts';

const RUN = {
  id: 'run_1',
  pipeline: 'deploy',
  version: 'abc',
  status: 'waiting',
  input: {},
  output: null,
  error: null,
  startedBy: 'trigger:opened',
  createdAt: '2030-01-01T00:00:00.000Z',
  updatedAt: '2030-01-01T00:00:00.000Z',
  requests: [],
};

test('a run is shown with its subject', () => {
  const url = 'https://example.com/7';
  expect(describeRun(RUN)).not.toContain('Subject');
  expect(describeRun({ ...RUN, subject: { url } })).toContain(`Subject   ${url}\n`);
  expect(describeRun({ ...RUN, subject: { title: 'Crash', url } })).toContain(`Subject   Crash (${url})\n`);
});

test('a queued run says what it waits for', () => {
  expect(describeRun(RUN)).not.toContain('Hint');
  expect(describeRun({ ...RUN, status: 'queued' })).toContain('have ended. `runs --pipeline deploy`');
});

test('a run is shown with the steps that it is at', () => {
  const active = [
    { node: 'both', visit: 2 },
    { node: 'x', scope: 'both/a', visit: 3 },
  ];
  expect(describeRun({ ...RUN, active })).toMatch(/^At +both, x in both\/a$/m);
});
