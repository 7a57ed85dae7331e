import * as v from 'valibot';
import type { PARAMETERS } from '../parameters.ts';

export interface Operation {
  /** Generated clients name their methods after this, so it never changes. */
  readonly id: string;
  readonly summary: string;
  readonly parameters?: readonly (keyof typeof PARAMETERS)[];
  readonly body?: v.GenericSchema;
  /** The body may also be a form's fields. */
  readonly form?: true;
  readonly response: v.GenericSchema;
  /** What each status of success means, where there is more than a 200. */
  readonly statuses?: Record<number, string>;
  /** The response may also be server-sent events. */
  readonly stream?: true;
  readonly token?: 'none' | 'optional';
}

export type Operations = Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`, Operation>;

/** Stands for a body that is not JSON. */
export const BYTES = v.unknown();

/** Where a list goes on. Null on its last page. */
export const cursor = v.nullable(v.string());
