import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import type { Answer, Arguments, CommandName } from './commands/signatures.ts';
import { log } from './log.ts';

export interface PartitionStub {
  /** JSON both ways, which is quicker than cloning and reads the same in every version. */
  command(envelope: string): Promise<string>;
}

export interface Env {
  readonly PARTITIONS: DurableObjectNamespace;
  readonly [name: string]: unknown;
}

export interface Envelope {
  readonly index: number;
  readonly name: CommandName;
  readonly args: unknown;
  readonly origin?: string;
}

const QUIET_MS = 1_000;

export type Value<Name extends CommandName> = Extract<Answer<Name>, { ok: true }>['value'];

export function unavailable(): Problem {
  return problem(
    'UNAVAILABLE',
    'The store could not be reached, and the request may or may not have been taken.',
    'Send it again. A repeated reply, or a start with the same Idempotency-Key, is safe.',
  );
}

/** Sends commands to the partitions of a deployment. */
export class Partitions {
  /** Where the deployment is reached, once a request that can be trusted on that has said. */
  origin: string | undefined;
  readonly #namespace: DurableObjectNamespace;
  readonly #ids: DurableObjectId[] = [];
  readonly #count: number;
  #quietUntil = 0;

  constructor(env: Env, count: number) {
    this.#namespace = env.PARTITIONS;
    this.#count = count;
  }

  async send<Name extends CommandName>(bucket: number, name: Name, args: Arguments<Name>): Promise<Answer<Name>> {
    const index = bucket % this.#count;
    this.#ids[index] ??= this.#namespace.idFromName(`partition-${index}`);
    const stub = this.#namespace.get(this.#ids[index]) as unknown as PartitionStub;
    try {
      return JSON.parse(
        await stub.command(JSON.stringify({ index, name, args, origin: this.origin } satisfies Envelope)),
      ) as Answer<Name>;
    } catch (error) {
      // A commit that the disk refuses ends its object, and shows only here, once for each caller.
      if (Date.now() >= this.#quietUntil) {
        this.#quietUntil = Date.now() + QUIET_MS;
        log('error', 'A partition could not be reached or written.', { partition: index, error: String(error) });
      }
      return err(unavailable());
    }
  }

  /** The partition of a start's key sends it on, if its run belongs with others that share a limit. */
  async start(args: Arguments<'start'>): Promise<Answer<'start'>> {
    const answer = await this.send(args.bucket, 'start', args);
    const bucket = answer.ok ? undefined : answer.error.movedTo;
    return bucket === undefined ? answer : this.send(bucket, 'start', { ...args, bucket });
  }

  sendToEach<Name extends CommandName>(name: Name, args: Arguments<Name>): Promise<Answer<Name>[]> {
    return Promise.all(Array.from({ length: this.#count }, (_, index) => this.send(index, name, args)));
  }

  async sendToAll<Name extends CommandName>(
    name: Name,
    args: Arguments<Name>,
  ): Promise<Result<Value<Name>[], Problem>> {
    const answers = await this.sendToEach(name, args);
    const values: Value<Name>[] = [];
    for (const answer of answers) {
      if (!answer.ok) return answer;
      values.push(answer.value);
    }
    return ok(values);
  }
}
