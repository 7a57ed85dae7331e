import type { Project } from '../format/graph.ts';
import type { CodeModule } from '../format/own-action.ts';
import { partitionClass } from '../runtime/durable-object.ts';
import type { Env } from '../runtime/partitions.ts';
import { createApp, refuseBadHost } from './app.ts';
import { unwrap } from './gate.ts';
import { type Site, siteOf } from './site.ts';

/** The entry of the Worker's bundle. `holdpoint build` writes the module that calls it with a project. */
export function createWorker(
  compiled: Project,
  module?: CodeModule,
): {
  handler: ExportedHandler<Env>;
  Partition: ReturnType<typeof partitionClass>;
} {
  const project = { ...compiled, module };
  const app = createApp();
  const sites = new WeakMap<Env, Site>();
  const siteFor = (env: Env): Site => {
    if (!sites.has(env)) sites.set(env, siteOf(project, env));
    return sites.get(env) as Site;
  };
  return {
    handler: {
      fetch: (request, env, ctx) => refuseBadHost(request) ?? app.fetch(request, siteFor(env), ctx),
      // Schedules are the partitions' own timers. The Cron Trigger only lets them learn of a new deploy.
      scheduled: async (_controller, env) => void unwrap(await siteFor(env).partitions.sendToAll('wake', {})),
    },
    Partition: partitionClass(project),
  };
}
