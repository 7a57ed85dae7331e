import type { RunDocument } from '../../format/api/documents.ts';
import type { Link, Scene, Spot } from './arrange.ts';
import { type NodeState, nodePath, type Trail } from './trail.ts';

export interface Light {
  readonly state: NodeState;
  readonly visits: number;
}

export interface Lighting {
  readonly spots: ReadonlyMap<Spot, Light>;
  readonly links: ReadonlySet<Link>;
  /** Where to look: at what waits, else at what runs, else at where the run ended. */
  readonly focus: Spot | undefined;
}

const PASSED: Light = { state: 'done', visits: 1 };

/** `active` adds the steps that have yet to write to the journal, as in a paused run. */
export function lightingOf({ layers }: Scene, trail: Trail, active: RunDocument['active'] = []): Lighting {
  const current = new Set(active.map(nodePath));
  const [spots, links] = [new Map<Spot, Light>(), new Set<Link>()];
  const all = layers.flatMap((layer) => layer.spots);
  for (const spot of all) {
    const { box, path = '' } = spot;
    const light = box.node === undefined ? undefined : trail.at(path);
    if (light) spots.set(spot, light);
    else if (box.node !== undefined && current.has(path)) spots.set(spot, { state: 'waiting', visits: 1 });
    else if (box.kind === 'start' || (box.kind === 'trigger' && box.title === trail.trigger)) spots.set(spot, PASSED);
  }
  for (const link of layers.flatMap((layer) => layer.links)) {
    const { from, to, arrow } = link;
    const isEnd = to.box.kind === 'end' && to.box.node === undefined;
    const taken =
      from.path === undefined
        ? spots.has(from) && spots.has(to)
        : isEnd
          ? trail.endedAfter(from.path, arrow.outcomes ?? [])
          : trail.went(from.path, to.path ?? '');
    if (taken) links.add(link);
    if (taken && isEnd) spots.set(to, PASSED);
  }
  const innermost = (state: NodeState): Spot | undefined => all.findLast((spot) => spots.get(spot)?.state === state);
  // The latest node may be inside a call that is not drawn open.
  const latest = all.findLast(({ path }) => path !== undefined && `${trail.latest}/`.startsWith(`${path}/`));
  return { spots, links, focus: innermost('waiting') ?? innermost('running') ?? latest };
}
