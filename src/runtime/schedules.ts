import { mapEvent } from '../engine/triggers.ts';
import { latestTick, nextTick } from '../format/cron.ts';
import { hasEnded } from '../format/documents.ts';
import type { Graph } from '../format/graph.ts';
import { bucketOfKey } from '../format/ids.ts';
import { triggerCaller } from '../format/principals.ts';
import type { CronTrigger } from '../format/triggers.ts';
import type { Deployment } from './deployment.ts';
import type { Sql } from './host.ts';
import type { Seat } from './migrations.ts';
import { StoredRun } from './stored-run.ts';
import type { Writer } from './writer.ts';

interface Schedule {
  readonly graph: Graph;
  readonly triggerName: string;
  readonly trigger: CronTrigger;
}

/** What became of a tick that started no run. */
export interface Skip {
  readonly schedule: string;
  readonly scheduledAt: string;
  readonly reason: string;
}

/** The cron triggers whose bucket is in this partition. Their runs are too, so a tick is one transaction. */
export class Schedules {
  readonly #sql: Sql;
  readonly #deployment: Deployment;
  readonly #mine = new Map<string, Schedule>();

  constructor(sql: Sql, deployment: Deployment, { index, count }: Seat) {
    this.#sql = sql;
    this.#deployment = deployment;
    for (const graph of Object.values(deployment.pipelines)) {
      for (const [triggerName, trigger] of Object.entries(graph.triggers)) {
        const name = `${graph.name}/${triggerName}`;
        if (trigger.type === 'cron' && bucketOfKey(name) % count === index) {
          this.#mine.set(name, { graph, triggerName, trigger });
        }
      }
    }
  }

  /** Makes the rows agree with what is deployed. A new or changed schedule counts from now. */
  sync(now: number): void {
    const stored = new Map(
      this.#sql
        .run<{ name: string; spec: string }>('SELECT name, spec FROM schedules')
        .map(({ name, spec }) => [name, spec]),
    );
    for (const name of stored.keys()) {
      if (!this.#mine.has(name)) this.#sql.run('DELETE FROM schedules WHERE name = ?', name);
    }
    for (const [name, { trigger }] of this.#mine) {
      const spec = `${trigger.schedule} ${trigger.timezone}`;
      if (stored.get(name) === spec) continue;
      const upsert =
        'INSERT INTO schedules VALUES (?, ?, ?, NULL) ON CONFLICT (name) DO UPDATE SET spec = excluded.spec, next_at = excluded.next_at';
      this.#sql.run(upsert, name, spec, nextTick(trigger, now) ?? null);
    }
  }

  get nextAt(): number {
    return this.#sql.run<{ at: number | null }>('SELECT min(next_at) AS at FROM schedules')[0]?.at ?? Infinity;
  }

  due(now: number): string[] {
    return this.#sql
      .run<{ name: string }>('SELECT name FROM schedules WHERE next_at <= ?', now)
      .map(({ name }) => name);
  }

  fire(writer: Writer, name: string): Skip | undefined {
    const { graph, triggerName, trigger } = this.#mine.get(name) as Schedule;
    const [row] = this.#sql.run<{ due: number; last: string | null }>(
      'SELECT next_at AS due, last_run AS last FROM schedules WHERE name = ? AND next_at <= ?',
      name,
      writer.now,
    );
    if (row === undefined) return undefined;
    const tick = latestTick(trigger, row.due, writer.now);
    this.#sql.run('UPDATE schedules SET next_at = ? WHERE name = ?', nextTick(trigger, tick) ?? null, name);

    const scheduledAt = new Date(tick).toISOString();
    const skip = (reason: string): Skip => ({ schedule: name, scheduledAt, reason });
    const last = row.last === null ? undefined : StoredRun.load(this.#sql, row.last);
    if (last !== undefined && !hasEnded(last.head.status)) return skip(`${last.head.id} has not ended`);
    const input = mapEvent(graph, trigger, { scheduled_at: new Date(tick) }, this.#deployment.vars);
    if (!input.ok) return skip(input.error.detail);
    if (input.value === undefined) return undefined;

    const started = writer.start({
      pipeline: graph.name,
      input: input.value,
      caller: triggerCaller(triggerName),
      bucket: bucketOfKey(name),
      once: { key: `tick ${name} ${tick}` },
      trigger: { name: triggerName, type: 'cron', scheduledAt },
    });
    if (!started.ok) return skip(started.error.detail);
    this.#sql.run('UPDATE schedules SET last_run = ? WHERE name = ?', started.value.run.head.id, name);
    return undefined;
  }
}
