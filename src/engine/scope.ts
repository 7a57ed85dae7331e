import type { Scope } from '../expression/program.ts';
import { LazyMap, type Value } from '../expression/values.ts';
import type { World } from './events.ts';
import { CELLS, type Cells, type Head, type ScopePath } from './state.ts';

/** The names that a node's expressions see. Nothing is read until an expression asks for it. */
export function scopeOf(run: Cells & { readonly world: World; readonly head: Head }, path: ScopePath): Scope {
  const { graph, vars } = run.world;
  const byNode = (read: (id: string) => Value | undefined): LazyMap =>
    new LazyMap(
      (id) => (Object.hasOwn(graph.nodes, id) ? read(id) : undefined),
      () => Object.keys(graph.nodes).filter((id) => read(id) !== undefined),
    );
  return {
    vars,
    get input() {
      return run.get(CELLS.input) ?? {};
    },
    get nodes() {
      return byNode((id) => run.get(CELLS.output(path, id)));
    },
    get errors() {
      return byNode((id) => run.get(CELLS.node(path, id))?.error);
    },
    get visits() {
      return byNode((id) => run.get(CELLS.node(path, id))?.visits ?? 0);
    },
    get run() {
      const { id, pipeline, startedBy, createdAt } = run.head;
      return { id, pipeline, started_by: startedBy, started_at: new Date(createdAt) };
    },
  };
}
