import { DurableObject } from 'cloudflare:workers';
import { performer } from '../actions/perform.ts';
import type { Project } from '../format/graph.ts';
import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import type { Commands } from './commands.ts';
import { Courier, type Errand, type Ticket } from './courier.ts';
import { type Deployment, deploymentOf } from './deployment.ts';
import { isStoreFailure } from './driver.ts';
import type { Host, SqlValue } from './host.ts';
import { log } from './log.ts';
import { migrate, storedSeat } from './migrations.ts';
import { Partition } from './partition.ts';
import { type Env, type Envelope, type PartitionStub, Partitions, unavailable } from './partitions.ts';
import { StoreMeter } from './store-meter.ts';

interface CourierStub {
  errand(text: string): Promise<string>;
}

/** Drawn in bulk, as each draw is a call into the runtime. */
const drawn = new Uint32Array(256);
let used = drawn.length;

function random(): number {
  if (used === drawn.length) {
    crypto.getRandomValues(drawn);
    used = 0;
  }
  return (drawn[used++] as number) * 256 + ((drawn[used++] as number) % 256);
}

function hostOf(ctx: DurableObjectState, env: Env, deployment: Deployment, meter: StoreMeter): Host {
  const { PARTITIONS } = env;
  const { storage } = ctx;
  return {
    sql: {
      run<Row>(statement: string, ...values: SqlValue[]) {
        const cursor = storage.sql.exec(statement, ...values);
        const rows = cursor.toArray() as Row[];
        meter.rowsWritten += cursor.rowsWritten;
        return rows;
      },
      transaction: (work) => storage.transactionSync(work),
    },
    perform: performer(deployment),
    async sendErrand(partition, courier, errand) {
      try {
        const stub = PARTITIONS.get(PARTITIONS.idFromName(`courier-${partition}-${courier}`)) as unknown as CourierStub;
        return JSON.parse(await stub.errand(JSON.stringify(errand))) as Ticket[];
      } catch (error) {
        log('error', 'A courier could not be reached.', { partition, courier, error: String(error) });
        return undefined;
      }
    },
    send: (partition, name, args) => new Partitions(env, deployment.partitions).send(partition, name, args),
    now: () => Date.now(),
    random,
    setAlarm(at) {
      meter.rowsWritten++;
      void storage.setAlarm(at);
    },
    after(delayMs, callback) {
      const timer = setTimeout(callback, delayMs);
      return () => clearTimeout(timer);
    },
    hold: (work) => ctx.waitUntil(work),
    log,
    meter,
  };
}

/** The Durable Object class for a project. It only connects a partition or, under other names, a courier to the platform. */
export function partitionClass(
  project: Project,
): new (
  ctx: DurableObjectState,
  env: Env,
) => DurableObject<Env> & PartitionStub & CourierStub {
  return class extends DurableObject<Env> {
    readonly #deployment = deploymentOf(project, this.env);
    readonly #meter = new StoreMeter(() => this.ctx.storage.sql.databaseSize);
    readonly #host = hostOf(this.ctx, this.env, this.#deployment, this.#meter);
    #partition: Partition | undefined;
    #courier: Courier | undefined;

    async errand(text: string): Promise<string> {
      this.#courier ??= new Courier(this.#host, async (index, report) => {
        const answer = await new Partitions(this.env, this.#deployment.partitions).send(index, 'report', report);
        return answer.ok;
      });
      return JSON.stringify(this.#courier.take(JSON.parse(text) as Errand));
    }

    async command(text: string): Promise<string> {
      const { index, name, args, origin } = JSON.parse(text) as Envelope;
      try {
        const opened = this.#partition ? ok(this.#partition) : await this.#open(index);
        if (!opened.ok) return JSON.stringify(opened);
        opened.value.learnOrigin(origin);
        const refused = opened.value.refusal(name);
        if (refused) return JSON.stringify(err(refused));
        const commands: Commands = opened.value;
        if (typeof commands[name] !== 'function') return JSON.stringify(err(unavailable()));
        return JSON.stringify(
          await opened.value.intake.admit(name, args as object, () => commands[name](args as never)),
        );
      } catch (error) {
        log('error', 'A command failed.', {
          command: name,
          error: error instanceof Error ? error.stack : String(error),
        });
        const internal = problem(
          'INTERNAL_ERROR',
          'Holdpoint failed on this request.',
          "The server's log has the cause.",
        );
        return JSON.stringify(err(isStoreFailure(error) ? unavailable() : internal));
      }
    }

    override async alarm(): Promise<void> {
      const seat = storedSeat(this.#host.sql);
      const opened = seat && (await this.#open(seat.index));
      if (opened?.ok) await opened.value.wake();
    }

    async #open(index: number): Promise<Result<Partition, Problem>> {
      const seat = { index, count: this.#deployment.partitions };
      if (index !== 0 && storedSeat(this.#host.sql) === undefined) {
        // Only the first partition is sure to know the count that the deployment was made with.
        const first = await new Partitions(this.env, seat.count).send(0, 'wake', {});
        if (!first.ok) return first;
      }
      const refused = this.#partition ? undefined : migrate(this.#host.sql, seat);
      if (refused) return err(refused);
      this.#partition ??= new Partition(this.#host, this.#deployment, seat);
      return ok(this.#partition);
    }
  };
}
