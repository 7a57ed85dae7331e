import { backups } from './backups.ts';
import { deployment } from './deployment.ts';
import type { Operations } from './operation.ts';
import { requests } from './requests.ts';
import { runners } from './runners.ts';
import { runs } from './runs.ts';
import { sandboxes } from './sandboxes.ts';
import { triggers } from './triggers.ts';

/** Every JSON route. A test holds this table to the app's. */
export const OPERATIONS: Operations = {
  ...deployment,
  ...runs,
  ...sandboxes,
  ...runners,
  ...backups,
  ...requests,
  ...triggers,
};
