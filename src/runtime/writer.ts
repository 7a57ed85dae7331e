import type { Effect, Fork, RunEvent, Transition, World } from '../engine/events.ts';
import { CELLS, type Head } from '../engine/state.ts';
import { start, transition } from '../engine/transition.ts';
import type { Call } from '../format/actions.ts';
import type { Graph } from '../format/graph.ts';
import { own } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import { CellCache } from './cell-cache.ts';
import type { StartRequest } from './commands.ts';
import { type Deployment, unknownPipeline } from './deployment.ts';
import type { Graphs } from './graphs.ts';
import type { Batch } from './group-commit.ts';
import type { Sql } from './host.ts';
import { appendEntries } from './journal.ts';
import { inboxPosition } from './listings.ts';
import { enqueueNotices } from './notices/enqueue.ts';
import { StoredRun } from './stored-run.ts';

const WORK_PER_BATCH = LIMITS.workUnits / 5;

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

  start(
    { pipeline, input, caller, bucket, once, trigger }: StartRequest,
    fork?: Fork,
  ): Result<{ run: StoredRun; created: boolean }, Problem> {
    const { deployment, graphs, newRunId } = this.#options;
    const [earlier] = once
      ? this.sql.run<{ run: number; fingerprint: string | null }>(
          'SELECT run, fingerprint FROM start_keys WHERE key = ?',
          once.key,
        )
      : [];
    if (earlier !== undefined) {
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

    const first = start(this.#world(graph), { runId: newRunId(bucket), input, by: caller.name, trigger, fork });
    this.#work += first.ok ? first.value.work : WORK_PER_BATCH;
    if (!first.ok) return first;
    graphs.pin(graph);
    const run = StoredRun.create(this.sql, first.value);
    if (once) this.sql.run('INSERT INTO start_keys VALUES (?, ?, ?)', once.key, run.n, once.fingerprint ?? null);
    this.#record(run, first.value);
    return ok({ run, created: true });
  }

  apply(run: StoredRun, event: RunEvent): Problem | undefined {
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
