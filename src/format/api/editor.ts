import * as v from 'valibot';

/** The service through which the Worker reaches the `dev` process, which has the files. */
export const EDITOR_BINDING = 'HOLDPOINT_EDITOR';

export const checkBody = v.strictObject({ path: v.string(), text: v.string() });
/** `hash` is that of the file as it was read, or null to make a new one. */
export const saveBody = v.strictObject({ ...checkBody.entries, hash: v.nullable(v.string()) });

export type CheckBody = v.InferOutput<typeof checkBody>;
export type SaveBody = v.InferOutput<typeof saveBody>;

export interface EditedFile {
  readonly path: string;
  readonly text: string;
  readonly hash: string;
}
