import * as v from 'valibot';
import { time } from '../files/keys.ts';
import { runSubject } from './subject.ts';

export const changeRequestRecord = v.object({
  runId: v.string(),
  pipeline: v.string(),
  node: v.string(),
  title: v.string(),
  /** Null, like `number`, where the branch was pushed to a repository with no forge. */
  url: v.nullable(v.string()),
  number: v.nullable(v.number()),
  branch: v.string(),
  repository: v.string(),
  subject: v.nullable(runSubject),
  /** When the run last pushed to it. */
  at: time,
});
export type ChangeRequestRecord = v.InferOutput<typeof changeRequestRecord>;
