import { type ASTNode, serialize } from '@marcbachmann/cel-js';
import type { Span } from '../../expression/build.ts';
import { callKey } from '../../expression/overloads.ts';
import type { Json } from '../../format/json.ts';
import { clip, suggest } from '../../format/wording.ts';
import type { Finding } from '../diagnostic.ts';
import { literalsOf, unasked } from './conditions.ts';
import { type Aliases, pathOf, resolved, uniqueName } from './expression-paths.ts';
import { allows, has, type Literal, rulesOutNull } from './literals.ts';
import { arithmeticResult, resultOf } from './signatures.ts';
import {
  BOOL,
  DYN,
  describeType,
  either,
  listOf,
  type Member,
  NUMBER,
  optionalOf,
  STRING,
  type Type,
} from './types.ts';

/** A read of something that is not always there: a node's output or error, or a field with a `member`. */
export interface Read extends Span {
  readonly path: readonly string[];
  /** The text before its last step. */
  readonly owner: string;
  readonly member?: Member;
  /** From the guards around it in its expression. */
  readonly known: readonly Literal[];
}

/** The types of the names in scope. */
export interface Names {
  readonly aliases: Aliases;
  /** Whether some condition on the way between nodes tests for it. */
  isTested(path: readonly string[]): boolean;
  root(name: string): Type;
  /** `nodes.id`, `errors.id`, `visits.id` or `history.id` */
  ofNode(root: string, id: string): Type;
}

type Of<Op extends ASTNode['op']> = Extract<ASTNode, { op: Op }>;

const BY_NODE = ['nodes', 'errors', 'visits', 'history'];
/** Names bound to names can double a value's length each time. */
const LONGEST_ALIAS = 500;
const UNDECLARED: Member = { type: DYN, absent: true };
const ORDERED = ['number', 'string', 'bool', 'timestamp', 'duration'];

/** Types one expression. Whatever is wrong becomes `dyn`, so that one mistake gives one diagnostic. */
export class Checker {
  readonly findings: (Finding & Span)[] = [];
  readonly reads: Read[] = [];
  readonly #source: string;
  readonly #names: Names;
  readonly #locals: { name: string; type: Type }[] = [];
  #guards: readonly (() => Literal[])[] = [];
  #aliases: Aliases;

  constructor(source: string, names: Names) {
    this.#source = source;
    this.#names = names;
    this.#aliases = names.aliases;
  }

  condition(node: ASTNode): Type {
    const type = this.check(node);
    if (type.kind === 'bool' || type.kind === 'dyn') return BOOL;
    const hint = type.kind === 'optional' ? 'add .orValue(false)' : 'compare it with something';
    this.#mismatch(
      node,
      `\`${this.#text(node)}\` is ${describeType(type)}, and a condition must be true or false`,
      hint,
    );
    return BOOL;
  }

  check(node: ASTNode): Type {
    switch (node.op) {
      case 'value':
        return typeOfConstant(node.args);
      case 'id':
        return this.#locals.findLast(({ name }) => name === node.args)?.type ?? this.#names.root(node.args);
      case '.':
      case '.?':
      case '[]':
      case '[?]':
        return this.#select(node, node.op.includes('?'));
      case 'call':
        return this.#call(node, node.args[0], undefined, node.args[1]);
      case 'rcall':
        return this.#call(node, ...node.args);
      case 'list':
        return listOf(
          node.args
            .map((item) => this.check(item))
            .reduce<Type | undefined>((all, item) => (all ? either(all, item) : item), undefined) ?? DYN,
        );
      case 'map': {
        const entries = node.args.map(
          ([key, value]) => [this.check(key).values?.[0], { type: this.check(value) }] as const,
        );
        const named = node.args.every(([key]) => key.op === 'value' && typeof key.args === 'string');
        return { kind: 'map', members: named ? new Map(entries as [string, Member][]) : undefined, extensible: true };
      }
      case '?:': {
        const [test, then, otherwise] = node.args;
        this.condition(test);
        return either(
          this.#given(test, true, () => this.check(then)),
          this.#given(test, false, () => this.check(otherwise)),
        );
      }
      case '&&':
      case '||': {
        // Either side guards the other: CEL forgives a fault on one side if the other decides.
        const [left, right] = node.args;
        this.#given(right, node.op === '&&', () => this.condition(left));
        return this.#given(left, node.op === '&&', () => this.condition(right));
      }
      case '!_':
        return this.condition(node.args);
      case '-_': {
        const { kind } = this.check(node.args);
        return ['number', 'duration', 'dyn'].includes(kind)
          ? { kind }
          : this.#mismatch(node, `\`-\` cannot be used on ${describeType({ kind })}`, 'convert it with double()');
      }
      default:
        return this.#binary(node);
    }
  }

  #text({ start, end }: Span): string {
    return clip(this.#source.slice(start, end), 60);
  }

  #mismatch({ start, end }: Span, message: string, hint: string): Type {
    this.findings.push({ code: 'type-mismatch', start, end, message, hint });
    return DYN;
  }

  #given<T>(test: ASTNode, truth: boolean, work: () => T): T {
    const [before, aliases] = [this.#guards, this.#aliases];
    let literals: Literal[] | undefined;
    this.#guards = [...before, () => (literals ??= literalsOf(resolved(test, aliases), truth))];
    const result = work();
    this.#guards = before;
    return result;
  }

  get #known(): Literal[] {
    return this.#guards.flatMap((guard) => guard());
  }

  #select(node: Of<'.' | '.?' | '[]' | '[?]'>, tolerant: boolean): Type {
    const [ownerNode, key] = node.args;
    const found = this.check(ownerNode);
    const index = typeof key === 'string' ? STRING : this.check(key);
    const name =
      typeof key === 'string' ? key : key.op === 'value' && typeof key.args === 'string' ? key.args : undefined;
    const optional = tolerant || found.kind === 'optional';
    const owner = found.kind === 'optional' ? (found.item ?? DYN) : found;
    const path = pathOf(resolved(node, this.#aliases));
    const note = (member?: Member): void => {
      if (optional || path === undefined) return;
      const { start, end } = node;
      this.reads.push({ path, member, owner: this.#text(ownerNode), start, end, known: this.#known });
    };

    if (owner.skippable) note({ type: DYN, skippable: owner.skippable });
    let type = DYN;
    const member = name === undefined ? undefined : owner.members?.get(name);
    if (path?.length === 2 && BY_NODE.includes(path[0] as string)) {
      type = this.#names.ofNode(path[0] as string, path[1] as string);
      if (path[0] === 'nodes' || path[0] === 'errors') note();
    } else if (member !== undefined) {
      type = member.type;
      if (member.absent && path?.[0] !== 'fields') note({ type, absent: member.absent });
      // Only the question's own output can be traced to the way in which it ended.
      if (member.partial && path?.[0] === 'nodes' && path.length === 3) note({ type, partial: true });
    } else if (owner.kind === 'list' && index.kind !== 'string') type = owner.item ?? DYN;
    else if (owner.kind !== 'dyn' && owner.kind !== 'map') {
      const hint =
        owner.kind === 'list' ? 'pick an item with [0], or go through them with map()' : 'remove the selection';
      this.#mismatch(
        node,
        `\`${this.#text(ownerNode)}\` is ${describeType(owner)}, which has no ${name === undefined ? 'items' : `\`${name}\``}`,
        hint,
      );
    } else if (name !== undefined && owner.members && !this.#isCheckedRoot(ownerNode)) {
      const isAllowed = owner.extensible && (optional || this.#isGuarded(node));
      if (!isAllowed && owner.extensible && path && this.#names.isTested(path)) note(UNDECLARED);
      else if (!isAllowed) {
        this.findings.push({
          code: 'unknown-field',
          start: node.pos,
          end: node.end,
          message: `\`${this.#text(ownerNode)}\` has no \`${name}\``,
          hint:
            suggest(name, [...owner.members.keys()], 'it has no fields') + (owner.extensible ? ' (or declare it)' : ''),
        });
      }
    }
    return optional ? optionalOf(type) : type;
  }

  /** The names directly under these have been checked already. */
  #isCheckedRoot({ op, args }: ASTNode): boolean {
    return (
      op === 'id' &&
      ['input', 'fields', 'run', 'event'].includes(args as string) &&
      !this.#locals.some(({ name }) => name === args)
    );
  }

  #isGuarded(written: ASTNode): boolean {
    const node = resolved(written, this.#aliases);
    const path = pathOf(node);
    return !allows(this.#known, [
      path ? has(path, false) : { text: `(has(${serialize(node)}))`, truth: false, about: [] },
    ]);
  }

  #call(node: ASTNode, name: string, receiver: ASTNode | undefined, args: readonly ASTNode[]): Type {
    const [first, ...bodies] = args;
    if (name === 'has' && first?.op === '.') {
      this.#select(first, true);
      return BOOL;
    }
    if (receiver?.op === 'id' && receiver.args === 'cel' && first) {
      const [value, body] = bodies as [ASTNode, ASTNode];
      const meaning = resolved(value, this.#aliases);
      const alias = serialize(meaning).length > LONGEST_ALIAS ? uniqueName('local', first.start) : meaning;
      return this.#bound(first, alias, this.check(value), () => this.check(body));
    }
    if (receiver?.op === 'id' && receiver.args === 'optional') return optionalOf(first ? this.check(first) : DYN);
    if (receiver && first && ['all', 'exists', 'exists_one', 'filter', 'map'].includes(name)) {
      return this.#loop(name, receiver, first, bodies);
    }

    const isFallback = receiver !== undefined && (name === 'orValue' || name === 'or');
    // A fallback is evaluated only where the optional is empty.
    const argument = (part: ASTNode): Type =>
      isFallback
        ? this.#given({ op: 'rcall', args: ['hasValue', receiver, []] } as unknown as ASTNode, false, () =>
            this.check(part),
          )
        : this.check(part);
    const types = [...(receiver ? [this.check(receiver)] : []), ...args.map(argument)];
    const [subject = DYN, fallback = DYN] = types;
    if (isFallback) {
      if (subject.kind === 'optional') {
        return name === 'or' ? either(subject, fallback) : either(subject.item ?? DYN, fallback);
      }
      const isPlain = subject.kind !== 'dyn' || /^[\w.]+$/.test(this.#text(receiver));
      return isPlain
        ? this.#mismatch(
            node,
            `\`${this.#text(receiver)}\` is not optional`,
            'read it with .? before the part that may be absent',
          )
        : DYN;
    }
    const result = resultOf(callKey(name, receiver !== undefined, args.length), name, types);
    return (
      result ??
      this.#mismatch(node, `\`${name}\` cannot be used on ${types.map(describeType).join(' and ')}`, hintFor(types))
    );
  }

  #bound<T>(variable: ASTNode, alias: ASTNode, type: Type, work: () => T): T {
    const before = this.#aliases;
    this.#aliases = new Map([...before, [String(variable.args), alias]]);
    this.#locals.push({ name: String(variable.args), type });
    const result = work();
    this.#locals.pop();
    this.#aliases = before;
    return result;
  }

  #loop(name: string, range: ASTNode, variable: ASTNode, [body, second]: readonly ASTNode[]): Type {
    const over = this.check(range);
    if (!['list', 'map', 'dyn'].includes(over.kind)) {
      return this.#mismatch(
        range,
        `\`${this.#text(range)}\` is ${describeType(over)}, which has no items`,
        hintFor([over]),
      );
    }
    const item = over.kind === 'map' ? STRING : (over.item ?? DYN);
    const alias = uniqueName('local', variable.start);
    return this.#bound(variable, alias, item, () => {
      if (name === 'map' && second === undefined) return listOf(this.check(body as ASTNode));
      this.condition(body as ASTNode);
      if (second !== undefined) return listOf(this.#given(body as ASTNode, true, () => this.check(second)));
      return name === 'filter'
        ? listOf(narrowed(item, String(alias.args), literalsOf(resolved(body as ASTNode, this.#aliases), true)))
        : BOOL;
    });
  }

  #binary(node: ASTNode): Type {
    const [leftNode, rightNode] = node.args as [ASTNode, ASTNode];
    const [left, right] = [this.check(leftNode), this.check(rightNode)];
    const refuse = (other = right): Type =>
      this.#mismatch(
        node,
        `\`${node.op}\` cannot be used on ${describeType(left)} and ${describeType(other)}`,
        hintFor([left, other]),
      );
    const differ = (other: Type): boolean =>
      left.kind !== other.kind && ![left.kind, other.kind].some((kind) => kind === 'dyn' || kind === 'null');
    if ('+-*/%'.includes(node.op)) return arithmeticResult(node.op, left, right) ?? refuse();
    if (node.op === 'in') {
      if (!['list', 'map', 'dyn'].includes(right.kind)) refuse();
      else if (differ(right.item ?? DYN)) refuse(right.item);
      else if (rightNode.op === 'list') for (const item of rightNode.args) this.#among(leftNode, left, item);
      else this.#among(rightNode, right.item ?? DYN, leftNode);
    } else if (differ(right) || (left.kind === 'optional') !== (right.kind === 'optional')) refuse();
    else if (node.op === '==' || node.op === '!=') {
      this.#among(leftNode, left, rightNode);
      this.#among(rightNode, right, leftNode);
    } else if ([left, right].some(({ kind }) => kind !== 'dyn' && !ORDERED.includes(kind))) refuse();
    return BOOL;
  }

  /** A comparison with a constant that the value can never be is always a mistake. */
  #among(subject: ASTNode, { values }: Type, constant: ASTNode): void {
    const value =
      constant.op === 'value' && subject.op !== 'value' ? typeOfConstant(constant.args).values?.[0] : undefined;
    if (value === undefined || values === undefined || values.includes(value)) return;
    this.#mismatch(
      constant,
      `\`${this.#text(subject)}\` is never ${JSON.stringify(value)}`,
      suggest(String(value), values.map(String)),
    );
  }
}

/** The fields that a filter tested for, or whose condition it tested, are there in the items that it keeps. */
function narrowed(type: Type, path: string, known: readonly Literal[]): Type {
  if (type.skippable && rulesOutNull(known, path.split('.'))) return { ...type, skippable: undefined };
  if (type.members === undefined) return type;
  const members = new Map(type.members);
  for (const [name, { type: inner, absent }] of members) {
    if (typeof absent === 'object' && !allows(known, unasked(absent.when, path.split('.'), new Map())))
      members.set(name, { type: inner });
  }
  const prefix = `has ${path}.`;
  for (const { text, truth } of known) {
    const name = text.slice(prefix.length);
    if (!truth || !text.startsWith(prefix) || name.includes('.')) continue;
    members.set(name, { type: narrowed(members.get(name)?.type ?? DYN, `${path}.${name}`, known) });
  }
  return { ...type, members };
}

function typeOfConstant(value: unknown): Type {
  if (typeof value === 'string') return { kind: 'string', values: [value] };
  if (typeof value === 'boolean') return BOOL;
  if (value === null) return { kind: 'null' };
  return value instanceof Uint8Array ? { kind: 'bytes' } : { ...NUMBER, values: [Number(value) as Json] };
}

function hintFor(types: readonly Type[]): string {
  if (types.some(({ kind }) => kind === 'optional')) return 'give the optional a fallback with .orValue(…)';
  return 'convert with string(), int(), double() or timestamp(); a number is written without quotes';
}
