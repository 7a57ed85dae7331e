import { own } from '../../format/json.ts';
import { err, ok } from '../../format/result.ts';
import type { Deployment } from '../deployment.ts';
import type { Driver } from '../driver.ts';
import type { Sql } from '../host.ts';
import { listTriggerEvents } from '../listings/listings.ts';
import { unavailable } from '../partitions.ts';
import { tickFiring } from '../triggers/firing.ts';
import { fireTick } from '../triggers/ticks.ts';
import { amendEvent, loadEvent, loadPart, recordEvent, storePart } from '../triggers/trigger-events.ts';
import type { Commands } from './signatures.ts';

/** The commands of trigger events and their payloads. */
export function triggerCommands(sql: Sql, driver: Driver, { pipelines, vars }: Deployment) {
  return {
    triggerEvents: (args) => ok(listTriggerEvents(sql, args)),
    loadEvent: ({ id }) => ok(loadEvent(sql, id) ?? null),
    loadPart: ({ id, part }) => ok(loadPart(sql, id, part) ?? null),
    amendEvent: ({ id, fate, caller }) =>
      driver.write((writer) => ok(amendEvent(writer, id, fate, caller.name) ?? null)),

    recordEvent: ({ bucket, firing, fate, parts, first }) =>
      driver.write((writer) => {
        const event = recordEvent(writer, bucket, firing, fate, parts);
        for (const [part, text] of first.entries()) storePart(writer.sql, event.id, part, text);
        return ok(event);
      }),

    async storePart({ id, part, text }) {
      await driver.write((writer) => storePart(writer.sql, id, part, text));
      return ok(null);
    },

    async backfill({ pipeline, trigger, ticks, caller }) {
      const graph = own(pipelines, pipeline);
      // During a deploy, the Worker may know a trigger that this object does not.
      if (graph === undefined || own(graph.triggers, trigger)?.type !== 'cron') return err(unavailable());
      // A job for each tick, so that other commands have their turn between them.
      const fire = (tick: number) =>
        driver.write((writer) => fireTick(writer, graph, tickFiring(pipeline, trigger, tick, caller.name), vars));
      return ok(await Promise.all(ticks.map(fire)));
    },
  } satisfies Partial<Commands>;
}
