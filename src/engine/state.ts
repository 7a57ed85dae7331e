import type { Call, Failure } from '../format/actions.ts';
import type { Quorum, ReplyBody, RequestState, RunError, RunStatus } from '../format/documents.ts';
import type { Field } from '../format/fields.ts';
import type { Json, JsonObject } from '../format/json.ts';
import type { Permission } from '../format/settings.ts';

// These shapes are stored. Changing one takes a migration in runtime/migrations.ts.

/** The blocks around a visit, outermost first. Empty at the top of the pipeline. */
export type ScopePath = readonly string[];

/** One pass through one node that has not ended. */
export interface Visit {
  /** Counts up through the run. */
  readonly id: number;
  /** Null while the run asks for its inputs. */
  readonly node: string | null;
  readonly scope: ScopePath;
  /** `ready` is yet to be entered: the run gave way to others. */
  phase: 'ready' | 'call' | 'backoff' | 'request';
  wakeAt?: number;
  attempt?: number;
  /** Counts dispatches. A result that names an older lease is dropped. */
  lease?: number;
  /** Why the run was sent back, on its way to the next question. */
  feedback?: string;
}

/** The small part of a run, read and written at every step. All that can grow is in cells. */
export interface Head {
  readonly id: string;
  readonly pipeline: string;
  readonly version: string;
  readonly startedBy: string;
  readonly createdAt: number;
  updatedAt: number;
  seq: number;
  status: RunStatus;
  visitCount: number;
  active: Visit[];
  /** Others who count as the starter for `self_approval`. */
  selves?: string[];
  error?: RunError;
}

export interface NodeRecord {
  readonly visits: number;
  readonly error?: Omit<Failure, 'hints'>;
}

/** With neither list, everyone. */
export interface Circle {
  /** Roles, principals and email addresses that the pipeline names. */
  readonly people?: readonly string[];
  /** Principals and email addresses that came from data, which can never name a role. */
  readonly individuals?: readonly string[];
}

/** Who may answer a request. It holds names; whether a caller has one is judged at each reply. */
export interface Audience extends Circle {
  readonly needs: Permission;
  /** Brought in by an escalation. */
  readonly added?: Circle;
  /** May answer without the permission. */
  readonly owner?: string;
  /** By `self_approval`. */
  readonly barred?: readonly string[];
  /** By `exclude`. */
  readonly excluded?: readonly string[];
}

export interface Signature {
  readonly by: string;
  readonly at: number;
  readonly comment: string | null;
  /** In a quorum by role, the roles that it can count for. */
  readonly seats?: readonly string[];
}

/** A signed URL for one visit of a follow-up. */
export interface Callback {
  readonly scope: ScopePath;
  readonly node: string;
  /** Once the visit has begun. */
  readonly visit?: number;
  /** What came before that. */
  readonly early?: ReplyBody;
}

export interface Request {
  readonly visit: number;
  readonly node: string | null;
  readonly inputType: RequestState['inputType'];
  readonly message: string;
  readonly feedback?: string;
  readonly show?: Json;
  readonly fields: readonly Field[];
  readonly recommended?: JsonObject;
  readonly audience: Audience;
  readonly openedAt: number;
  readonly expiresAt?: number;
  readonly strategy?: RequestState['strategy'];
  readonly reminder?: { readonly everyMs: number; readonly at: number; readonly sent: number };
  /** Until it has happened. */
  readonly escalation?: { readonly at: number; readonly to: Circle };
  /** When the request may end with fields missing. */
  readonly patience?: { readonly allowPartial: boolean; readonly roundsLeft: number };
  /** Fields whose `when` does not hold for the answers so far. */
  readonly inactive?: readonly string[];
  readonly collected: JsonObject;
  /** The latest replies that changed it, to tell a repeat from a new one. */
  readonly replies: readonly {
    readonly by: string;
    readonly hash: string;
    readonly key?: string;
    readonly refused?: true;
  }[];
  readonly closed?: { readonly how: string; readonly at: number; readonly by: string | null };
  readonly approval?: { readonly digest: string; readonly quorum: Quorum; readonly signatures: readonly Signature[] };
}

/** The name of a cell that holds a `T`. */
export type Cell<T> = string & { readonly holds?: T };

/** A run's stored values, read only when a step names them. */
export interface Cells {
  get<T>(cell: Cell<T>): T | undefined;
}

export interface Snapshot {
  readonly head: Head;
  readonly cells: Cells;
}

export const within = (scope: ScopePath, node: string): string => [...scope, node].join('/');

export const CELLS = {
  input: 'input' as Cell<JsonObject>,
  result: 'result' as Cell<Json>,
  node: (scope: ScopePath, node: string): Cell<NodeRecord> => `n:${within(scope, node)}`,
  output: (scope: ScopePath, node: string): Cell<Json> => `o:${within(scope, node)}`,
  callback: (slot: string): Cell<Callback> => `b:${slot}`,
  call: (visit: number): Cell<Call> => `c:${visit}`,
  request: (visit: number): Cell<Request> => `r:${visit}`,
};
