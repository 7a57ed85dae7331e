import { compileExpression } from '../../expression/expression.ts';
import { isTemplate, soleHole } from '../../expression/template.ts';
import type { Callee, Graph } from '../../format/graph.ts';
import { isList, isObject, type Json, mapValues } from '../../format/json.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { Checker, type Names } from './checker.ts';
import { type Flow, nodeOf, ownerOf } from './flow.ts';
import {
  BOOL,
  DYN,
  either,
  listOf,
  mapOf,
  NUMBER,
  oneOf,
  STRING,
  TIMESTAMP,
  type Type,
  typeOfFields,
} from './types.ts';

const RUN = mapOf({
  id: STRING,
  pipeline: STRING,
  started_by: STRING,
  started_at: TIMESTAMP,
  messages: listOf(mapOf({ text: STRING, by: STRING, at: TIMESTAMP })),
});
const ERROR = mapOf({ code: STRING, message: STRING, status: NUMBER, node: DYN, index: NUMBER, branch: STRING });
const RESPONSE = mapOf({ status: NUMBER, headers: { kind: 'map' }, body: DYN });
/** A long chain of `set` nodes is followed this far back, which keeps the stack small. */
const DEEPEST_INFERENCE = 100;

/** A result in another step is JSON: a time has become text, and an optional its value. */
function stored(type: Type): Type {
  if (['timestamp', 'duration', 'bytes'].includes(type.kind)) return STRING;
  if (type.kind === 'optional') return DYN;
  // One constant is an example of a value, and no list of all that it can be.
  const values = (type.values?.length ?? 0) > 1 ? type.values : undefined;
  const members =
    type.members &&
    new Map([...type.members].map(([name, member]) => [name, { ...member, type: stored(member.type) }]));
  return { ...type, values, members, item: type.item && stored(type.item) };
}

/** The types of a pipeline's input, outputs and items. */
export class Typing {
  readonly #input: Type;
  readonly callees: ReadonlyMap<string, Callee | undefined>;
  readonly #flows: readonly Flow[];
  readonly #outputs = new Map<GraphNode, Type>();
  readonly #items = new Map<GraphNode, Type>();
  #depth = 0;

  constructor(input: Graph['input'], flows: readonly Flow[], callees: ReadonlyMap<string, Callee | undefined>) {
    this.#input = input ? typeOfFields(input) : DYN;
    this.#flows = flows;
    this.callees = callees;
  }

  /** `fields` are those of the follow-up whose condition is being typed. */
  names(flow: Flow, fields: Type = DYN): Names {
    return {
      root: (name) =>
        ({ input: this.#input, now: TIMESTAMP, run: RUN, fields })[name as 'input'] ?? this.#local(flow, name),
      ofNode: (root, id) => {
        if (root === 'visits') return NUMBER;
        if (root === 'errors') return ERROR;
        if (root === 'nodes') return this.#output(ownerOf(flow, id), id);
        return listOf(mapOf({ outcome: STRING, output: DYN, by: DYN, at: TIMESTAMP }));
      },
    };
  }

  /** The type of a value that may hold templates, once it is rendered. */
  rendered(value: Json, flow: Flow): Type {
    if (isList(value)) {
      return listOf(value.length === 0 ? DYN : value.map((item) => this.rendered(item, flow)).reduce(either));
    }
    if (isObject(value)) return mapOf(mapValues(value, (item) => this.rendered(item, flow)));
    if (typeof value !== 'string') return value === null ? DYN : typeof value === 'number' ? NUMBER : BOOL;
    const hole = isTemplate(value) ? soleHole(value) : undefined;
    return hole ? this.#evaluated(hole.source, flow) : STRING;
  }

  #evaluated(source: string, flow: Flow): Type {
    const { tree, mistakes } = compileExpression(source);
    return tree && mistakes.length === 0 ? stored(new Checker(source, this.names(flow)).check(tree)) : DYN;
  }

  #local({ outer }: Flow, name: string): Type {
    const block = outer && nodeOf(outer.flow, outer.node);
    if (outer === undefined) return DYN;
    if (block?.type !== 'for-each' || !['item', 'index', block.as].includes(name)) return this.#local(outer.flow, name);
    const { items } = block;
    const list = (): Type =>
      typeof items === 'string' ? this.#evaluated(items, outer.flow) : this.rendered(items, outer.flow);
    return name === 'index' ? NUMBER : (this.#once(this.#items, block, list).item ?? DYN);
  }

  /** A node that reads itself, through a loop, sees `dyn`. */
  #once(known: Map<GraphNode, Type>, node: GraphNode, infer: () => Type): Type {
    if (!known.has(node) && this.#depth < DEEPEST_INFERENCE) {
      known.set(node, DYN);
      this.#depth++;
      known.set(node, infer());
      this.#depth--;
    }
    return known.get(node) ?? DYN;
  }

  #output(flow: Flow | undefined, id: string): Type {
    const node = flow && nodeOf(flow, id);
    return flow && node ? this.#once(this.#outputs, node, () => this.#infer(node, id, flow)) : DYN;
  }

  #infer(node: GraphNode, id: string, flow: Flow): Type {
    switch (node.type) {
      case 'action': {
        const values = node.uses === 'set' && node.onFailure === undefined ? this.rendered(node.with, flow) : undefined;
        const given = values ?? (node.with.response === 'full' && !node.binding ? RESPONSE : DYN);
        if (node.output === undefined) return given;
        const declared = [...(typeOfFields(node.output).members ?? [])].map(
          ([name, member]) => [name, values?.members?.has(name) ? { type: member.type } : member] as const,
        );
        return {
          kind: 'map',
          members: new Map([...(given.members ?? []), ...declared]),
          extensible: values ? undefined : true,
        };
      }
      case 'decision':
        return mapOf({ choice: node.allowCustom ? STRING : oneOf(node.choices.map(({ key }) => key)), by: DYN });
      case 'follow-up':
        return typeOfFields(node.fields, node.allowPartial || node.maxRounds !== undefined || undefined);
      case 'goal-check':
        return mapOf({ met: BOOL, unmet: listOf(oneOf(node.goals.map(({ name }) => name))), feedback: STRING });
      case 'approval':
        return mapOf({
          choice: oneOf(['approve', 'reject', 'revise']),
          by: listOf(STRING),
          comment: DYN,
          digest: STRING,
        });
      case 'parallel': {
        const parts = this.#parts(flow, id);
        const absent = node.join === 'any' && node.branches.length > 1 ? true : undefined;
        return {
          kind: 'map',
          members: new Map(
            parts.map((part) => [part.subject.base.at(-2) as string, { type: this.#result(part), absent }]),
          ),
        };
      }
      case 'for-each':
        return listOf(this.#parts(flow, id).map((part) => this.#result(part))[0] ?? DYN);
      case 'end':
        return this.rendered(node.output ?? null, flow);
      default:
        return DYN;
    }
  }

  #parts(flow: Flow, id: string): Flow[] {
    return this.#flows.filter(({ outer }) => outer?.flow === flow && outer.node === id);
  }

  /** What a branch or an item gives. Where it can end in several places, or with no output, anything. */
  #result(flow: Flow): Type {
    const unrouted = [...flow.exits.values()]
      .flat()
      .filter(
        ({ route, outcome }) =>
          route === undefined && ['done', 'skipped', 'answered', 'met', 'approved'].includes(outcome),
      );
    const [only, another] = [...unrouted, ...(flow.incoming.get('end') ?? []).map(({ exit }) => exit)];
    return only?.output && another === undefined && only.outcome !== 'incomplete' ? this.#output(flow, only.from) : DYN;
  }
}
