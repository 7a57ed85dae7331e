import * as v from 'valibot';
import { duration } from '../duration.ts';
import { sandboxPath, snapshot, storedEvidence } from '../sandbox.ts';

// What people and agents ask of a run's sandbox, and what they are told.

export const listBody = v.strictObject({ path: v.optional(sandboxPath) });
export const readBody = v.strictObject({ path: sandboxPath });
export const execBody = v.strictObject({
  run: v.pipe(v.string(), v.regex(/^[^\0]+$/), v.maxLength(100_000)),
  timeout: v.optional(duration),
});
export const cleanBody = v.strictObject({});

export type WorkbenchTask =
  | { readonly type: 'list' | 'read'; readonly path: string }
  | { readonly type: 'exec'; readonly run: string; readonly timeoutMs: number }
  | { readonly type: 'clean' };

export const listing = v.object({
  entries: v.array(v.object({ name: v.string(), type: v.picklist(['file', 'directory', 'link']), bytes: v.number() })),
  truncated: v.boolean(),
});
export type Listing = v.InferOutput<typeof listing>;

export const fileText = v.object({ bytes: v.number(), text: v.nullable(v.string()), truncated: v.boolean() });
export type FileText = v.InferOutput<typeof fileText>;

/** The output of `shell`, and so in a pipeline's spelling. */
export const commandOutput = v.object({
  exit_code: v.number(),
  stdout: v.string(),
  stderr: v.string(),
  duration_ms: v.number(),
  tree: v.string(),
  changed_files: v.array(v.string()),
  diff: v.string(),
});
export type CommandOutput = v.InferOutput<typeof commandOutput>;

export const evidencePage = v.object({
  evidence: v.array(storedEvidence),
  snapshot: v.nullable(snapshot),
  cursor: v.nullable(v.string()),
});
export type EvidencePage = v.InferOutput<typeof evidencePage>;
