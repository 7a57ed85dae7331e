import type { Effect, Fork, RunEvent, Transition, World } from '../engine/events.ts';
import { CELLS, type Head } from '../engine/state.ts';
import { start, transition } from '../engine/transition.ts';
import type { Call } from '../format/actions.ts';
import { hasEnded } from '../format/documents.ts';
import type { Graph } from '../format/graph.ts';
import { homeBucket } from '../format/ids.ts';
import { own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import { type Claim, claimsOf, displacedFrom, unmetClaims } from './admission.ts';
import { CellCache } from './cell-cache.ts';
import type { StartRequest } from './commands.ts';
import { type Deployment, unknownPipeline } from './deployment.ts';
import type { Graphs } from './graphs.ts';
import type { Batch } from './group-commit.ts';
import type { Sql } from './host.ts';
import { appendEntries } from './journal.ts';
import { hasRoom, isWaiting, leavePlaces, takePlaces } from './lanes.ts';
import { inboxPosition } from './listings.ts';
import { enqueueNotices } from './notices/enqueue.ts';
import { unavailable } from './partitions.ts';
import { StoredRun } from './stored-run.ts';

const WORK_PER_BATCH = LIMITS.workUnits / 5;
/** No visit has this number. Its timer admits a queued run, so that a queue never unwinds in one transaction. */
const ADMISSION = 0;
/** No run has this number. A start key that names it is kept in the pipeline's home bucket. */
const AT_HOME = 0;

export type CallEffect = Extract<Effect, { type: 'call' }> & { readonly run: number };

/** What a committed transaction leaves to do. */
export interface Aftermath {
  /** By `callKey`; undefined where a call is no longer wanted. */
  readonly calls: Map<string, CallEffect | undefined>;
  /** By the run's number. */
  readonly heads: Map<number, Head>;
  earliestTimer: number;
  hasNotices: boolean;
}

export interface WriterOptions {
  readonly sql: Sql;
  readonly deployment: Deployment;
  readonly graphs: Graphs;
  readonly now: number;
  readonly origin: string | undefined;
  /** While the process is stopping, a new call is left for the next start, where it would be cut off. */
  readonly holdCalls: boolean;
  readonly newRunId: (bucket: number) => string;
  readonly afterCommit: (aftermath: Aftermath) => void;
}

export function callKey(run: number, visit: number): string {
  return `${run} ${visit}`;
}

/** Runs the engine inside one transaction, and stores state, journal, effects and timers together. */
export class Writer implements Batch {
  readonly now: number;
  readonly sql: Sql;
  readonly #options: WriterOptions;
  readonly #aftermath: Aftermath = { calls: new Map(), heads: new Map(), earliestTimer: Infinity, hasNotices: false };
  #work = 0;

  constructor(options: WriterOptions) {
    this.#options = options;
    this.now = options.now;
    this.sql = options.sql;
  }

  get full(): boolean {
    return this.#work >= WORK_PER_BATCH;
  }

  committed(): void {
    this.#options.afterCommit(this.#aftermath);
  }

  rolledBack(): void {
    this.#options.graphs.doubtPins();
    CellCache.of(this.sql).clear();
  }

  newEventId(bucket: number): string {
    return this.#options.newRunId(bucket).replace('run_', 'evt_');
  }

  start(request: StartRequest, fork?: Fork): Result<{ run: StoredRun; created: boolean }, Problem> {
    const { pipeline, bucket, once } = request;
    const { deployment, graphs } = this.#options;
    const [earlier] = once
      ? this.sql.run<{ run: number; fingerprint: string | null }>(
          'SELECT run, fingerprint FROM start_keys WHERE key = ?',
          once.key,
        )
      : [];
    if (earlier !== undefined && earlier.run !== AT_HOME) {
      if (earlier.fingerprint === (once?.fingerprint ?? null)) {
        return ok({ run: StoredRun.load(this.sql, earlier.run) as StoredRun, created: false });
      }
      return err(
        problem(
          'IDEMPOTENCY_KEY_REUSED',
          'This Idempotency-Key started a run with another input.',
          'Use a new key for a new run.',
        ),
      );
    }
    const graph = fork ? graphs.get(fork.of.version) : own(deployment.pipelines, pipeline);
    if (graph === undefined) return err(unknownPipeline(deployment, pipeline));

    // The key's own partition remembers that it sent the start on, so a repeat finds the run whatever is deployed then.
    const home = graph.concurrency || earlier ? homeBucket(pipeline) : bucket;
    if (home % deployment.partitions !== bucket % deployment.partitions) {
      if (once && !earlier) this.sql.run('INSERT INTO start_keys VALUES (?, ?, NULL)', once.key, AT_HOME);
      return err({ ...unavailable(), movedTo: home });
    }
    const run = this.#create(graph, { ...request, bucket: home }, fork);
    if (!run.ok) return run;
    if (once) {
      this.sql.run(
        'INSERT OR REPLACE INTO start_keys VALUES (?, ?, ?)',
        once.key,
        run.value.n,
        once.fingerprint ?? null,
      );
    }
    return ok({ run: run.value, created: true });
  }

  apply(run: StoredRun, event: RunEvent): Problem | undefined {
    const { lanes, status } = run.head;
    if (lanes === undefined) return this.#apply(run, event);
    const refused = this.#apply(run, this.#inTurn(run, event));
    const [hadEnded, ended] = [hasEnded(status), hasEnded(run.head.status)];
    if (hadEnded && !ended) takePlaces(this.sql, run);
    if (ended && !hadEnded) {
      this.#store(run, { type: 'timer', visit: ADMISSION });
      for (const next of leavePlaces(this.sql, run)) {
        this.#store(next, { type: 'timer', visit: ADMISSION, at: this.now });
      }
    }
    return refused;
  }

  #create(graph: Graph, request: StartRequest, fork: Fork | undefined): Result<StoredRun, Problem> {
    const { input, subject, caller, bucket, trigger, requestedBy } = request;
    const { deployment, graphs, newRunId } = this.#options;
    const claims = claimsOf(graph, request, deployment.vars);
    if (!claims.ok) return claims;
    // An operator's fork, replay or backfill is of older work, and so is neither dropped nor displaces newer work.
    const unmet = unmetClaims(this.sql, claims.value, fork !== undefined || requestedBy !== undefined);
    const first = start(this.#world(graph), {
      runId: newRunId(bucket),
      input,
      subject,
      by: caller.name,
      trigger,
      actsAs: trigger && own(graph.triggers, trigger.name)?.runAs,
      requestedBy,
      lanes: claims.value.length > 0 ? claims.value.map(({ lane }) => lane) : undefined,
      queued: !unmet.ok || unmet.value.length > 0 || undefined,
      fork,
    });
    this.#work += first.ok ? first.value.work : WORK_PER_BATCH;
    if (!first.ok) return first;
    if (!unmet.ok) return unmet;
    graphs.pin(graph);
    const run = StoredRun.create(this.sql, first.value);
    if (subject) this.sql.run('INSERT INTO subjects VALUES (?, ?)', subject.url, run.head.id);
    this.#record(run, first.value);
    if (!hasEnded(run.head.status)) takePlaces(this.sql, run);
    if (run.head.queued) this.#makeRoom(run, unmet.value);
    return ok(run);
  }

  #makeRoom(run: StoredRun, unmet: readonly Claim[]): void {
    for (const { lane, rule } of unmet.filter(({ overflow }) => overflow === 'cancel')) {
      for (const other of displacedFrom(this.sql, lane)) {
        this.apply(other, { type: 'cancel', by: `${rule}:${run.head.id}` });
      }
    }
    if (!isWaiting(this.sql, run)) this.apply(run, { type: 'wake', visit: ADMISSION });
  }

  /** What an event means for a run that shares a limit. */
  #inTurn(run: StoredRun, event: RunEvent): RunEvent {
    if (event.type === 'wake' && event.visit === ADMISSION) {
      this.#store(run, { type: 'timer', visit: ADMISSION });
      return { type: 'admit' };
    }
    const mustWait = event.type === 'retry' && run.head.lanes?.some((lane) => !hasRoom(this.sql, lane));
    return mustWait ? { ...event, queued: true } : event;
  }

  #apply(run: StoredRun, event: RunEvent): Problem | undefined {
    const result = transition(this.#world(this.#options.graphs.get(run.head.version)), run, event);
    this.#work += result.work;
    if (result.entries.length + result.effects.length + result.writes.size > 0) {
      run.save(result);
      this.#record(run, result);
    }
    return result.problem;
  }

  /** Makes a call that was held. It was never sent, so the engine need not hear of it. */
  sendHeld(n: number, visit: number): void {
    const [row] = this.sql.run<{ lease: number }>(
      'SELECT lease FROM effects WHERE run = ? AND visit = ? AND held',
      n,
      visit,
    );
    const run = row && StoredRun.load(this.sql, n);
    if (row && run) {
      this.#store(run, { type: 'call', visit, lease: row.lease, call: run.get(CELLS.call(visit)) as Call });
    }
  }

  #world(graph: Graph): World {
    const { deployment, origin, now } = this.#options;
    return { graph, vars: deployment.vars, principals: deployment.principals, origin, now };
  }

  #record(run: StoredRun, result: Transition): void {
    appendEntries(this.sql, run.n, result);
    for (const effect of result.effects) this.#store(run, effect);
    if (enqueueNotices(this.sql, this.#options.deployment, run, result)) this.#aftermath.hasNotices = true;
    this.#aftermath.heads.set(run.n, run.head);
  }

  #store({ n, head }: StoredRun, effect: Effect): void {
    const { sql } = this;
    const aftermath = this.#aftermath;
    if (effect.type === 'call') {
      const held = this.#options.holdCalls;
      sql.run('INSERT OR REPLACE INTO effects VALUES (?, ?, ?, ?)', n, effect.visit, effect.lease, Number(held));
      aftermath.calls.set(callKey(n, effect.visit), held ? undefined : { ...effect, run: n });
    } else if (effect.type === 'release') {
      sql.run('DELETE FROM effects WHERE run = ? AND visit = ?', n, effect.visit);
      aftermath.calls.set(callKey(n, effect.visit), undefined);
    } else if (effect.type === 'inbox') {
      const statement = effect.open
        ? 'INSERT OR IGNORE INTO inbox VALUES (?, ?)'
        : 'DELETE FROM inbox WHERE key = ? AND position = ?';
      for (const key of effect.keys) sql.run(statement, key, inboxPosition(head.id, effect.visit, effect.openedAt));
    } else if (effect.at === undefined) {
      sql.run('DELETE FROM timers WHERE run = ? AND visit = ?', n, effect.visit);
    } else {
      sql.run('INSERT OR REPLACE INTO timers VALUES (?, ?, ?)', n, effect.visit, effect.at);
      aftermath.earliestTimer = Math.min(aftermath.earliestTimer, effect.at);
    }
  }
}
