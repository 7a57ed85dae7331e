import { type ASTNode, serialize } from '@marcbachmann/cel-js';
import { compileExpression } from '../../expression/expression.ts';

/** Something that is known to be true or false at a point of a run. */
export interface Literal {
  /** `has PATH`, `visits NODE COUNT` for at least so many, `PATH == VALUE`, or any other expression. */
  readonly text: string;
  readonly truth: boolean;
  /** The nodes whose next visit can change it. Undefined where anything can, as with `now`. */
  readonly about: readonly string[] | undefined;
  /** Of an `||` and its like: all the literals of at least one of these hold. */
  readonly cases?: readonly (readonly Literal[])[];
}

/** `a.b['c']` as its steps, where they are all written out. */
export function pathOf(node: ASTNode): string[] | undefined {
  if (node.op === 'id') return [node.args];
  if (node.op !== '.' && node.op !== '.?' && node.op !== '[]' && node.op !== '[?]') return undefined;
  const [owner, key] = node.args;
  const name =
    typeof key === 'string' ? key : key.op === 'value' && typeof key.args === 'string' ? key.args : undefined;
  const outer = name === undefined ? undefined : pathOf(owner);
  return outer && [...outer, name as string];
}

function aboutPath([root, id]: readonly string[]): string[] | undefined {
  if (root === 'now' || root === 'run') return undefined;
  return root === 'nodes' || root === 'errors' || root === 'visits' || root === 'history'
    ? id === undefined
      ? undefined
      : [id]
    : [];
}

export function has(path: readonly string[], truth = true): Literal {
  return { text: `has ${path.join('.')}`, truth, about: aboutPath(path) };
}

export function equals(path: readonly string[], value: unknown, truth = true): Literal {
  return {
    text: `${path.join('.')} == ${typeof value === 'string' ? JSON.stringify(value) : String(value)}`,
    truth,
    about: aboutPath(path),
  };
}

export function visited(node: string, count: number, truth = true): Literal {
  return { text: `visits ${node} ${count}`, truth, about: [node] };
}

/** The node has finished a visit. */
export function finished(node: string, truth = true): Literal {
  return has(['history', node, '0'], truth);
}

/** What is there has all that leads to it. */
function hasAll(path: readonly string[]): Literal[] {
  return path.slice(1).map((_, at) => has(path.slice(0, at + 2)));
}

export function contradicts(one: Literal, other: Literal): boolean {
  if (one.text === other.text) return one.truth !== other.truth;
  const subject = /^[\w.-]+ == /.exec(one.text)?.[0];
  return one.truth && other.truth && subject !== undefined && other.text.startsWith(subject);
}

/** The cases of a literal that nothing known rules out. */
export function openCases({ cases }: Literal, known: readonly Literal[]): Literal['cases'] {
  return cases?.filter((literals) => !literals.some((literal) => known.some((each) => contradicts(each, literal))));
}

export function implies(known: readonly Literal[], wanted: Literal): boolean {
  return (
    states(known, wanted) ||
    wanted.cases?.some((literals) => literals.length > 0 && literals.every((each) => states(known, each))) ||
    known.some((each) => openCases(each, known)?.every((literals) => states(literals, wanted)))
  );
}

function states(known: readonly Literal[], wanted: Literal): boolean {
  return known.some((each) =>
    each.text === wanted.text
      ? each.truth === wanted.truth
      : !wanted.truth && contradicts(each, { ...wanted, truth: true }),
  );
}

export function literalsOfSource(source: string | undefined, truth: boolean): Literal[] {
  const tree = source === undefined ? undefined : compileExpression(source).tree;
  return tree ? literalsOf(tree, truth) : [];
}

/** What follows from a condition having come out as `truth`. */
export function literalsOf(node: ASTNode, truth: boolean): Literal[] {
  if (node.op === '!_') return literalsOf(node.args, !truth);
  if (node.op === '&&' || node.op === '||') {
    const [left, right] = node.args.map((operand) => literalsOf(operand, truth)) as [Literal[], Literal[]];
    if ((node.op === '&&') === truth) return [...left, ...right];
    const cases = [left, right].flatMap((side) => (side.length === 1 && side[0]?.cases) || [side]);
    return [...left.filter((each) => states(right, each)), { ...opaque(node, truth), cases }];
  }
  const listed = listedValues(node);
  if (listed && truth) return [{ ...opaque(node, true), cases: listed.map((each) => [each]) }];
  if (listed) return listed.map((each) => ({ ...each, truth: false }));
  const tested = testedPath(node);
  if (tested) return truth ? hasAll(tested) : [has(tested, false)];
  const defaulted = defaultedPath(node);
  if (defaulted && defaulted.fallback === !truth) return [...hasAll(defaulted.path), equals(defaulted.path, truth)];
  const path = pathOf(node);
  return path ? [equals(path, truth)] : (comparison(node, truth) ?? [opaque(node, truth)]);
}

function opaque(node: ASTNode, truth: boolean): Literal {
  const text = serialize(node);
  const abouts = compileExpression(text).references.map(({ root, field }) =>
    aboutPath(field ? [root, field.name] : [root]),
  );
  return { text: `(${text})`, truth, about: abouts.includes(undefined) ? undefined : (abouts.flat() as string[]) };
}

/** The path in `has(a.b)`, `a.?b.hasValue()` or `'b' in a`. */
function testedPath(node: ASTNode): string[] | undefined {
  if (node.op === 'call' && node.args[0] === 'has' && node.args[1][0]) return pathOf(node.args[1][0]);
  if (node.op === 'rcall' && node.args[0] === 'hasValue') return pathOf(node.args[1]);
  if (node.op !== 'in' || node.args[0].op !== 'value' || typeof node.args[0].args !== 'string') return undefined;
  const owner = pathOf(node.args[1]);
  return owner && [...owner, node.args[0].args];
}

/** `a.b in [constant, …]` as one comparison for each. */
function listedValues(node: ASTNode): Literal[] | undefined {
  if (node.op !== 'in' || node.args[1].op !== 'list') return undefined;
  const [path, items] = [pathOf(node.args[0]), node.args[1].args];
  return path && items.every(({ op }) => op === 'value') ? items.map(({ args }) => equals(path, args)) : undefined;
}

/** The `x` of `size(x)` or `x.size()`. */
function sized(node: ASTNode): ASTNode | undefined {
  if (node.op === 'call' && node.args[0] === 'size') return node.args[1][0];
  return node.op === 'rcall' && node.args[0] === 'size' ? node.args[1] : undefined;
}

/** What a test of a size says of a node's history, or of a value with an empty fallback. */
function sizeBounds(measured: ASTNode, op: keyof typeof NEGATED, count: unknown): Literal[] {
  const [root, id, deeper] = pathOf(measured) ?? [];
  const mayBeEmpty = compares(0, op, count);
  if (root === 'history' && id !== undefined && deeper === undefined) {
    if (!mayBeEmpty) return [finished(id)];
    return op !== '!=' && !compares(1, op, count) ? [finished(id, false)] : [];
  }
  if (mayBeEmpty || measured.op !== 'rcall' || measured.args[0] !== 'orValue') return [];
  const [path, [fallback]] = [pathOf(measured.args[1]), measured.args[2]];
  const isEmpty =
    fallback?.op === 'list' ? fallback.args.length === 0 : fallback?.op === 'value' && fallback.args === '';
  return path && isEmpty ? hasAll(path) : [];
}

/** `a.?b.orValue(constant)` */
function defaultedPath(node: ASTNode): { path: string[]; fallback: unknown } | undefined {
  if (node.op !== 'rcall' || node.args[0] !== 'orValue') return undefined;
  const [path, [fallback]] = [pathOf(node.args[1]), node.args[2]];
  return path && fallback?.op === 'value' ? { path, fallback: fallback.args } : undefined;
}

const NEGATED = { '==': '!=', '!=': '==', '<': '>=', '>=': '<', '>': '<=', '<=': '>' } as const;
const MIRRORED = { '==': '==', '!=': '!=', '<': '>', '>': '<', '<=': '>=', '>=': '<=' } as const;

function comparison(node: ASTNode, truth: boolean): Literal[] | undefined {
  if (!Object.hasOwn(NEGATED, node.op)) return undefined;
  const [left, right] = node.args as [ASTNode, ASTNode];
  const [subject, constant] = left.op === 'value' ? [right, left] : [left, right];
  const written = left.op === 'value' ? MIRRORED[node.op as keyof typeof MIRRORED] : (node.op as keyof typeof NEGATED);
  const [op, value] = [truth ? written : NEGATED[written], constant.args];
  const text = `(${serialize(subject)} ${op === '<' || op === '>=' ? '<' : op === '>' || op === '<=' ? '>' : '=='} ${serialize(constant)})`;
  const compared = { ...opaque(node, op === '<' || op === '>' || op === '=='), text };
  if (constant.op !== 'value') return [compared];
  const measured = sized(subject);
  if (measured) return [...sizeBounds(measured, op, value), compared];

  const path = pathOf(subject);
  if (path?.[0] === 'visits' && path.length === 2 && typeof value === 'bigint') {
    return visitBounds(path[1] as string, op, Number(value));
  }
  const defaulted = defaultedPath(subject);
  // If the fallback would not have passed the test, the value was there.
  const presence = defaulted && !compares(defaulted.fallback, op, value) ? hasAll(defaulted.path) : [];
  const tested = path ?? (presence.length > 0 ? defaulted?.path : undefined);
  if (tested === undefined || (op !== '==' && op !== '!=')) return [...presence, compared];
  return [...presence, equals(tested, value, op === '=='), ...(defaulted ? [compared] : [])];
}

function compares(left: unknown, op: keyof typeof NEGATED, right: unknown): boolean {
  const [low, high] = [left, right].map((value) => (typeof value === 'bigint' ? Number(value) : value)) as [
    number,
    number,
  ];
  return {
    '==': low === high,
    '!=': low !== high,
    '<': low < high,
    '<=': low <= high,
    '>': low > high,
    '>=': low >= high,
  }[op];
}

/** Two visits are as far as it matters: a node that reads its own last output must be on its second. */
function visitBounds(node: string, op: keyof typeof NEGATED, count: number): Literal[] {
  const least = op === '>' ? count + 1 : op === '>=' || op === '==' ? count : op === '!=' && count === 0 ? 1 : 0;
  const most = op === '<' ? count - 1 : op === '<=' || op === '==' ? count : Infinity;
  const bounds = [1, 2].flatMap((each) =>
    least >= each ? [visited(node, each)] : most < each ? [visited(node, each, false)] : [],
  );
  return op === '!=' && count === 1 ? [{ text: `visits ${node} != 1`, truth: true, about: [node] }] : bounds;
}
