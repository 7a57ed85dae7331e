import type { Scope } from '../expression/program.ts';
import { LazyMap, type Value } from '../expression/values.ts';
import type { Json } from '../format/json.ts';
import { type Frame, frameWith, type Place } from './frames.ts';
import { readItem } from './items.ts';
import { CELLS, type ScopePath } from './state.ts';
import type { Turn } from './turn.ts';

/** Stands in for a node's stored output: a result that is being checked, or that of an earlier visit. */
export interface Own {
  readonly node: string;
  readonly output: Json | undefined;
}

/** The names that a node's expressions see. Nothing is read until an expression asks for it. */
export function scopeOf(turn: Turn, place: Place, own?: Own): Scope {
  const { frames } = place;
  const byNode = (read: (scope: ScopePath, id: string) => Value | undefined): LazyMap => {
    const get = (id: string): Value | undefined => {
      const frame = frameWith(place, id);
      return frame && read(frame.scope, id);
    };
    return new LazyMap(get, () =>
      [...new Set(frames.flatMap(({ nodes }) => Object.keys(nodes)))].filter((id) => get(id) !== undefined),
    );
  };
  const scope = {
    vars: turn.world.vars,
    get now() {
      return new Date(turn.world.now);
    },
    get input() {
      return turn.get(CELLS.input((frames.at(-1) as Frame).scope)) ?? {};
    },
    get nodes() {
      return byNode((path, id) => (id === own?.node ? own.output : turn.get(CELLS.output(path, id))));
    },
    get errors() {
      return byNode((path, id) => turn.get(CELLS.node(path, id))?.error);
    },
    get visits() {
      return byNode((path, id) => turn.get(CELLS.node(path, id))?.visits ?? 0);
    },
    get history() {
      return byNode((path, id) => historyOf(turn, path, id));
    },
    get run() {
      return runOf(turn);
    },
  };
  for (const { item, scope: path } of frames.toReversed()) {
    if (item === undefined) continue;
    const property = { get: () => readItem(turn, path, item.index), enumerable: true, configurable: true };
    Object.defineProperties(scope, {
      item: property,
      [item.as ?? 'item']: property,
      index: { ...property, get: () => item.index },
    });
  }
  return scope;
}

function historyOf(turn: Turn, scope: ScopePath, id: string): Value {
  const visits = turn.get(CELLS.node(scope, id))?.visits ?? 0;
  turn.budget().spend(visits * 20);
  const finished = Array.from({ length: visits }, (_, at) => turn.get(CELLS.past(scope, id, at + 1)));
  return finished.flatMap((past) => (past === undefined ? [] : [{ ...past, at: new Date(past.at) }]));
}

function runOf(turn: Turn): Value {
  const { id, pipeline, startedBy, createdAt, messages = 0 } = turn.head;
  return {
    id,
    pipeline,
    started_by: startedBy,
    started_at: new Date(createdAt),
    get messages() {
      const said = Array.from({ length: messages }, (_, at) => turn.get(CELLS.message(at + 1)));
      return said.flatMap((message) => (message === undefined ? [] : [{ ...message, at: new Date(message.at) }]));
    },
  };
}
