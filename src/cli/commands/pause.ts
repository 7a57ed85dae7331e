import { runCommand } from '../options.ts';
import { order } from '../runs/operating.ts';

export const pause = order({
  define: (program) => runCommand(program, 'pause', 'Stop new steps of a run. Calls in flight finish.'),
  send: (client, runId, sending) => client.operate(runId, 'pause', sending),
  says: () => 'is paused',
  next: 'resume',
});
