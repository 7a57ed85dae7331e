import { CELLS } from '../engine/cells.ts';
import { requestState, runState } from '../engine/documents.ts';
import { canSee } from '../engine/entitlement.ts';
import type { RunEvent } from '../engine/events.ts';
import { evidenceOf } from '../engine/evidence.ts';
import type { Head } from '../engine/state.ts';
import { isBusy } from '../engine/transition.ts';
import { hasEnded, type RunState } from '../format/documents.ts';
import { bucketOfRun } from '../format/ids.ts';
import { own } from '../format/json.ts';
import { CALLBACK_CALLER } from '../format/principals.ts';
import { notFound, type Problem, problem } from '../format/problems.ts';
import { err, ok } from '../format/result.ts';
import type { Caller } from '../format/settings.ts';
import { listAudit } from './audit-trail.ts';
import { Moving } from './backup/moving.ts';
import { blobBytes, hasBlob, loadBlobPart, shareBlobs } from './blobs.ts';
import { BufferedSql } from './buffered-sql.ts';
import type { Answer, Arguments, Commands } from './commands.ts';
import type { Deployment } from './deployment.ts';
import { Driver } from './driver.ts';
import { tickFiring } from './firing.ts';
import { planFork } from './forks.ts';
import type { Host } from './host.ts';
import { Intake } from './intake.ts';
import { readEvents, readJournal } from './journal.ts';
import { listChangeRequests, listRequests, listRuns, listTriggerEvents, listUrgentRequests } from './listings.ts';
import type { Seat } from './migrations.ts';
import { unavailable } from './partitions.ts';
import { readStore } from './readings.ts';
import { StoredRun } from './stored-run.ts';
import { fireTick } from './ticks.ts';
import { amendEvent, loadEvent, loadPart, recordEvent, storePart } from './trigger-events.ts';
import { readUsage } from './usage.ts';

/** The commands of one partition, on a store that has been migrated. */
export class Partition implements Commands {
  readonly intake = new Intake(() => this.#driver.queue.queued);
  readonly #host: Host;
  readonly #deployment: Deployment;
  readonly #driver: Driver;
  readonly #moving: Moving;

  constructor(platform: Host, deployment: Deployment, seat: Seat) {
    const host = { ...platform, sql: new BufferedSql(platform.sql) };
    this.#host = host;
    this.#deployment = deployment;
    this.#driver = new Driver(host, deployment, seat);
    this.#moving = new Moving(host, this.#driver, seat);
  }

  /** Why a command may not be taken now. */
  refusal(command: string): Problem | undefined {
    return this.#driver.standstill.refusal(command);
  }

  learnOrigin(origin: string | undefined): void {
    this.#driver.origin.learn(origin);
  }

  async start(args: Arguments<'start'>): Promise<Answer<'start'>> {
    const started = await this.#driver.write((writer) => writer.start(args));
    if (!started.ok) return started;
    return ok({
      run: await this.#settled(started.value.run, args.caller, args.waitMs),
      created: started.value.created,
    });
  }

  reply({ runId, visit, body, caller, idempotencyKey, waitMs }: Arguments<'reply'>): Promise<Answer<'reply'>> {
    return this.#send(runId, { ...body, type: 'reply', visit, caller, idempotencyKey }, caller, waitMs);
  }

  callback({ runId, slot, body, loose }: Arguments<'callback'>): Promise<Answer<'callback'>> {
    return this.#driver.write((writer) => {
      const run = StoredRun.load(writer.sql, runId);
      if (run === undefined) return err(notFound('request'));
      const refused = writer.apply(run, { type: 'callback', slot, body, loose });
      if (refused) return err(refused);
      const visit = run.get(CELLS.callback(slot))?.visit;
      const request = visit === undefined ? undefined : requestState(run, visit, CALLBACK_CALLER);
      return ok({
        status: request ? (request.closed ? 'answered' : 'open') : 'held',
        missingFields: request?.missingFields ?? [],
      } as const);
    });
  }

  operate({ runId, caller, waitMs, ...operation }: Arguments<'operate'>): Promise<Answer<'operate'>> {
    return this.#send(runId, { ...operation, by: caller.name }, caller, waitMs);
  }

  async fork({ runId, body, caller, once, waitMs }: Arguments<'fork'>): Promise<Answer<'fork'>> {
    const forked = await this.#driver.write((writer) => {
      const original = StoredRun.load(writer.sql, runId);
      if (original === undefined) return err(notFound('run'));
      const plan = planFork(writer.sql, original, body);
      const started = plan.ok
        ? writer.start(
            {
              pipeline: original.head.pipeline,
              input: plan.value.input,
              subject: original.get(CELLS.subject),
              caller,
              bucket: bucketOfRun(runId),
              once,
            },
            plan.value.fork,
          )
        : plan;
      if (started.ok && started.value.created) shareBlobs(writer.sql, original, started.value.run.n);
      return started;
    });
    if (!forked.ok) return forked;
    return ok({ run: await this.#settled(forked.value.run, caller, waitMs), created: forked.value.created });
  }

  async run({ runId, caller, after, waitMs }: Arguments<'run'>): Promise<Answer<'run'>> {
    const run = StoredRun.load(this.#host.sql, runId);
    if (run === undefined) return err(notFound('run'));
    if (after === undefined) return ok(await this.#settled(run, caller, waitMs));
    return ok(runState(await this.#until(run, waitMs, changedSince(after)), caller));
  }

  request({ runId, visit, caller }: Arguments<'request'>): Answer<'request'> {
    const run = StoredRun.load(this.#host.sql, runId);
    const [request, state] = [run?.get(CELLS.request(visit)), run && requestState(run, visit, caller)];
    if (request === undefined || state === undefined) return err(notFound('request'));
    if (canSee(request, caller)) return ok(state);
    return err(
      problem(
        'FORBIDDEN',
        `${caller.name} may not answer this request, and does not have the permission \`read\`.`,
        'Ask for a role that has it.',
      ),
    );
  }

  async events({ runId, after, limit, waitMs }: Arguments<'events'>): Promise<Answer<'events'>> {
    const found = StoredRun.load(this.#host.sql, runId);
    if (found === undefined) return err(notFound('run'));
    const { n, head } = await this.#until(found, waitMs, changedSince(after));
    const events = after < head.seq ? readEvents(this.#host.sql, n, after, limit) : [];
    return ok({ events, finished: hasEnded(head.status) && (events.at(-1)?.seq ?? after) >= head.seq });
  }

  journal({ runId, after, limit }: Arguments<'journal'>): Answer<'journal'> {
    const run = StoredRun.load(this.#host.sql, runId);
    return run ? ok(readJournal(this.#host.sql, run, after, limit)) : err(notFound('run'));
  }

  usage(query: Arguments<'usage'>): Answer<'usage'> {
    return ok(readUsage(this.#host.sql, query));
  }

  runs(args: Arguments<'runs'>): Answer<'runs'> {
    return ok(listRuns(this.#host.sql, args));
  }

  requests(args: Arguments<'requests'>): Answer<'requests'> {
    return ok(listRequests(this.#host.sql, args));
  }

  urgentRequests(args: Arguments<'urgentRequests'>): Answer<'urgentRequests'> {
    return ok(listUrgentRequests(this.#host.sql, args));
  }

  changeRequests(args: Arguments<'changeRequests'>): Answer<'changeRequests'> {
    return ok(listChangeRequests(this.#host.sql, args));
  }

  audit(args: Arguments<'audit'>): Answer<'audit'> {
    return ok(listAudit(this.#host.sql, args));
  }

  runGraph({ runId }: Arguments<'runGraph'>): Answer<'runGraph'> {
    const run = StoredRun.load(this.#host.sql, runId);
    return run ? ok(this.#driver.graphs.get(run.head.version)) : err(notFound('run'));
  }

  async changes({ cursor, waitMs }: Arguments<'changes'>): Promise<Answer<'changes'>> {
    const next = await this.#driver.changes.since(cursor, waitMs);
    return next === undefined ? err(unavailable()) : ok(next);
  }

  hearChange({ from }: Arguments<'hearChange'>): Answer<'hearChange'> {
    this.#driver.changes.hear(from);
    return ok(null);
  }

  armChanges(): Answer<'armChanges'> {
    this.#driver.changes.arm();
    return ok(null);
  }

  async backfill({ pipeline, trigger, ticks, caller }: Arguments<'backfill'>): Promise<Answer<'backfill'>> {
    const { pipelines, vars } = this.#deployment;
    const graph = own(pipelines, pipeline);
    // During a deploy, the Worker may know a trigger that this object does not.
    if (graph === undefined || own(graph.triggers, trigger)?.type !== 'cron') return err(unavailable());
    // A job for each tick, so that other commands have their turn between them.
    const fire = (tick: number) =>
      this.#driver.write((writer) => fireTick(writer, graph, tickFiring(pipeline, trigger, tick, caller.name), vars));
    return ok(await Promise.all(ticks.map(fire)));
  }

  recordEvent({ bucket, firing, fate, parts, first }: Arguments<'recordEvent'>): Promise<Answer<'recordEvent'>> {
    return this.#driver.write((writer) => {
      const event = recordEvent(writer, bucket, firing, fate, parts);
      for (const [part, text] of first.entries()) storePart(writer.sql, event.id, part, text);
      return ok(event);
    });
  }

  amendEvent({ id, fate, caller }: Arguments<'amendEvent'>): Promise<Answer<'amendEvent'>> {
    return this.#driver.write((writer) => ok(amendEvent(writer, id, fate, caller.name) ?? null));
  }

  async storePart({ id, part, text }: Arguments<'storePart'>): Promise<Answer<'storePart'>> {
    await this.#driver.write(({ sql }) => storePart(sql, id, part, text));
    return ok(null);
  }

  loadEvent({ id }: Arguments<'loadEvent'>): Answer<'loadEvent'> {
    return ok(loadEvent(this.#host.sql, id) ?? null);
  }

  loadPart({ id, part }: Arguments<'loadPart'>): Answer<'loadPart'> {
    return ok(loadPart(this.#host.sql, id, part) ?? null);
  }

  triggerEvents(args: Arguments<'triggerEvents'>): Answer<'triggerEvents'> {
    return ok(listTriggerEvents(this.#host.sql, args));
  }

  async listen({ runner, rings, waitMs }: Arguments<'listen'>): Promise<Answer<'listen'>> {
    return ok(await this.#driver.board.roster.listen(runner, rings, waitMs));
  }

  ringBell(): Answer<'ringBell'> {
    this.#driver.board.roster.bell.ring();
    return ok(null);
  }

  peekJobs(args: Arguments<'peekJobs'>): Promise<Answer<'peekJobs'>> {
    return this.#driver.board.peek(args);
  }

  claimJob(args: Arguments<'claimJob'>): Promise<Answer<'claimJob'>> {
    return this.#driver.board.claim(args);
  }

  beatJob(args: Arguments<'beatJob'>): Promise<Answer<'beatJob'>> {
    return this.#driver.board.beat(args);
  }

  finishJob(args: Arguments<'finishJob'>): Promise<Answer<'finishJob'>> {
    return this.#driver.board.finish(args);
  }

  uploadPart(args: Arguments<'uploadPart'>): Promise<Answer<'uploadPart'>> {
    return this.#driver.board.upload(args);
  }

  jobPatch(args: Arguments<'jobPatch'>): Promise<Answer<'jobPatch'>> {
    return this.#driver.board.patch(args);
  }

  workbench(args: Arguments<'workbench'>): Promise<Answer<'workbench'>> {
    return this.#driver.board.workbench(args);
  }

  expiredRuns(args: Arguments<'expiredRuns'>): Answer<'expiredRuns'> {
    return this.#driver.board.expired(args);
  }

  evidence({ runId, after, limit }: Arguments<'evidence'>): Answer<'evidence'> {
    const run = StoredRun.load(this.#host.sql, runId);
    if (run === undefined) return err(notFound('run'));
    return ok({
      evidence: evidenceOf(run, after, limit),
      snapshot: run.get(CELLS.sandbox)?.snapshot ?? null,
      cursor: after + limit < (run.head.evidence ?? 0) ? String(after + limit) : null,
    });
  }

  evidenceBytes({ runId, hash }: Arguments<'evidenceBytes'>): Answer<'evidenceBytes'> {
    const { sql } = this.#host;
    const run = StoredRun.load(sql, runId);
    if (run === undefined) return err(notFound('run'));
    if (hasBlob(sql, run, hash)) return ok(blobBytes(sql, hash));
    return err(problem('EVIDENCE_NOT_FOUND', 'The run has no evidence with this hash.', "List the run's evidence."));
  }

  blobPart({ hash, part }: Arguments<'blobPart'>): Answer<'blobPart'> {
    return ok(loadBlobPart(this.#host.sql, hash, part) ?? null);
  }

  readings(): Answer<'readings'> {
    const [{ meter }, { queued, commits }, { waiting, refusals }] = [this.#host, this.#driver.queue, this.intake];
    const [rowsWritten, bytes] = [meter?.rowsWritten ?? 0, meter?.bytes() ?? 0];
    const { halts } = this.#driver.standstill;
    return ok({ ...readStore(this.#host), ...halts, queued, commits, waiting, refusals, rowsWritten, bytes });
  }

  freeze(args: Arguments<'freeze'>): Promise<Answer<'freeze'>> {
    return this.#moving.freeze(args);
  }

  backupPlan(): Promise<Answer<'backupPlan'>> {
    return this.#moving.plan();
  }

  backupPage(args: Arguments<'backupPage'>): Answer<'backupPage'> {
    return this.#moving.page(args);
  }

  restore(args: Arguments<'restore'>): Promise<Answer<'restore'>> {
    return this.#moving.restore(args);
  }

  async wake(): Promise<Answer<'wake'>> {
    await this.#driver.sweep();
    return ok(this.#driver.standstill.halts);
  }

  async report(report: Arguments<'report'>): Promise<Answer<'report'>> {
    await this.#driver.report(report);
    return ok(null);
  }

  async drain({ waitMs }: Arguments<'drain'>): Promise<Answer<'drain'>> {
    await this.#driver.drain(waitMs);
    // The callers of `dev` and of a command take a closed connection as their cue to find the next runtime.
    if (this.#deployment.local?.mode === 'serve') {
      this.intake.close();
      this.#driver.watchers.end();
      this.#driver.changes.announce();
      this.#driver.board.roster.bell.ring();
    }
    return ok(null);
  }

  async #send(runId: string, event: RunEvent, caller: Caller, waitMs: number): Promise<Answer<'reply'>> {
    const result = await this.#driver.write((writer) => {
      const run = StoredRun.load(writer.sql, runId);
      if (run === undefined) return err(notFound(event.type === 'reply' ? 'request' : 'run'));
      const refused = writer.apply(run, event);
      return refused ? err(refused) : ok(run);
    });
    return result.ok ? ok(await this.#settled(result.value, caller, waitMs)) : result;
  }

  /** The run once it has nothing more to do by itself, so that the answer to one question carries the next. */
  async #settled(run: StoredRun, caller: Caller, waitMs: number): Promise<RunState> {
    const deadline = this.#host.now() + waitMs;
    return runState(await this.#until(run, waitMs, (head) => !isBusy(head, deadline)), caller);
  }

  async #until(known: StoredRun, waitMs: number, reached: (head: Head) => boolean): Promise<StoredRun> {
    const reload = (): StoredRun => StoredRun.load(this.#host.sql, known.n) ?? known;
    // A later job in the same transaction may have moved the run on, and then no commit would follow.
    const run = known.isWhole && reached(known.head) ? known : reload();
    if (waitMs === 0 || reached(run.head)) return run;
    await this.#driver.watchers.until(run.head.id, waitMs, reached);
    return reload();
  }
}

function changedSince(seq: number): (head: Head) => boolean {
  return (head) => head.seq > seq || hasEnded(head.status);
}
