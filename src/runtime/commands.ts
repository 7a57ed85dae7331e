import type { Operation } from '../engine/events.ts';
import type {
  CallbackAnswer,
  EventDocument,
  ForkBody,
  ReplyBody,
  RequestState,
  RunState,
  RunStatus,
} from '../format/documents.ts';
import type { JsonObject } from '../format/json.ts';
import type { Problem } from '../format/problems.ts';
import type { Result } from '../format/result.ts';
import type { Caller } from '../format/settings.ts';
import type { CallbackClaim } from '../format/signing.ts';
import type { RunSubject } from '../format/subject.ts';
import type { EventOutcome, Fate, TriggerEvent } from '../format/trigger-events.ts';
import type { Report } from './courier.ts';
import type { Firing } from './firing.ts';
import type { StoredEvent } from './trigger-events.ts';

// During a deploy, a new Worker talks to old objects and an old one to new objects.
// So add commands and optional keys here, and never rename or remove any.

export interface StartRequest {
  readonly pipeline: string;
  readonly input: JsonObject;
  readonly caller: Caller;
  readonly bucket: number;
  /** Starts with the same key give the same run. With a fingerprint, they must also have the same one. */
  readonly once?: { readonly key: string; readonly fingerprint?: string };
  readonly subject?: RunSubject;
  readonly trigger?: JsonObject & { readonly name: string };
  /** The operator who replays or backfills. */
  readonly requestedBy?: string;
}

export interface PageRequest {
  readonly caller: Caller;
  /** Only items whose position is below this. */
  readonly cursor?: string;
  readonly limit: number;
  /** This partition's share of the page's size. */
  readonly maxChars: number;
}

/** Items in falling order of position. */
export interface Page<T> {
  readonly items: readonly { readonly position: string; readonly item: T }[];
  /** Where the partition stopped looking, if it may have more. */
  readonly stoppedAt?: string;
}

export interface RunFilter {
  readonly pipeline?: string;
  readonly status?: RunStatus;
  /** Its URL. */
  readonly subject?: string;
}

export interface EventFilter {
  readonly pipeline?: string;
  readonly outcome?: EventOutcome;
}

interface OfRun {
  readonly runId: string;
  readonly caller: Caller;
}

interface Signatures {
  start: [StartRequest & { readonly waitMs: number }, { readonly run: RunState; readonly created: boolean }];
  reply: [
    OfRun & {
      readonly visit: number;
      readonly body: ReplyBody;
      readonly idempotencyKey?: string;
      readonly waitMs: number;
    },
    RunState,
  ];
  callback: [CallbackClaim & { readonly body: ReplyBody; readonly loose: boolean }, CallbackAnswer];
  operate: [OfRun & Omit<Operation, 'by' | 'queued'> & { readonly waitMs: number }, RunState];
  fork: [
    OfRun & { readonly body: ForkBody; readonly once?: StartRequest['once']; readonly waitMs: number },
    { readonly run: RunState; readonly created: boolean },
  ];
  run: [OfRun & { readonly after?: number; readonly waitMs: number }, RunState];
  request: [OfRun & { readonly visit: number }, RequestState];
  events: [
    OfRun & { readonly after: number; readonly limit: number; readonly waitMs: number },
    { readonly events: EventDocument[]; readonly finished: boolean },
  ];
  runs: [PageRequest & RunFilter, Page<RunState>];
  requests: [PageRequest, Page<RequestState>];
  backfill: [
    { readonly pipeline: string; readonly trigger: string; readonly ticks: readonly number[]; readonly caller: Caller },
    TriggerEvent[],
  ];
  /** `first` is those of the payload's `parts` that are small enough to come along. */
  recordEvent: [
    {
      readonly bucket: number;
      readonly firing: Firing;
      readonly fate: Fate;
      readonly parts: number;
      readonly first: readonly string[];
    },
    TriggerEvent,
  ];
  amendEvent: [{ readonly id: string; readonly fate: Fate; readonly caller: Caller }, TriggerEvent | null];
  storePart: [{ readonly id: string; readonly part: number; readonly text: string }, null];
  loadEvent: [{ readonly id: string }, StoredEvent | null];
  loadPart: [{ readonly id: string; readonly part: number }, string | null];
  triggerEvents: [PageRequest & EventFilter, Page<TriggerEvent>];
  /** Does what is due, and sets the alarm. */
  wake: [object, null];
  /** Lets calls in flight finish, before the process stops. */
  drain: [{ readonly waitMs: number }, null];
  /** From a courier: the result of a call that it was handed. */
  report: [Report, null];
}

export type CommandName = keyof Signatures;
export type Arguments<Name extends CommandName> = Signatures[Name][0];
export type Answer<Name extends CommandName> = Result<Signatures[Name][1], Problem>;

export type Commands = { [Name in CommandName]: (args: Arguments<Name>) => Answer<Name> | Promise<Answer<Name>> };
