import { type Edge, type Exit, type Flow, ownerOf } from './flow.ts';
import { contradicts, has, type Literal, openCases, visited } from './literals.ts';

/** Where an expression is evaluated: as a node is entered, or, with `exits`, as it is left. */
export interface Point {
  readonly flow: Flow;
  readonly node: string;
  readonly exits?: readonly Exit[];
  readonly known: readonly Literal[];
}

export const SAFE = Symbol('safe');

/** A question about every path that leads to a point, put to each path from its end backwards. */
export interface Inquiry<State> {
  readonly initial: State;
  /** What is known there may settle it. */
  settled(state: State, known: readonly Literal[]): boolean;
  cross(state: State, exit: Exit, flow: Flow): State | typeof SAFE;
  key(state: State): string;
}

export interface Faulty<State> {
  readonly labels: string[];
  readonly state: State;
}

interface Walker<State> {
  readonly flow: Flow;
  readonly node: string;
  readonly state: State;
  readonly known: readonly Literal[];
  /** The steps from here to the point. */
  readonly trail: Trail | undefined;
}

interface Trail {
  readonly label: string;
  readonly next: Trail | undefined;
}

/** Past this, the paths are too many to tell a real fault from an impossible one, and a correct pipeline must not be refused. */
const MOST_WALKERS = 20_000;

function labelOf({ from, outcome }: Exit): string {
  return ['done', 'answered', 'met'].includes(outcome) ? from : `${from} (${outcome})`;
}

function learn(known: readonly Literal[], more: readonly Literal[]): Literal[] | undefined {
  const lasting = more.filter(({ about }) => about !== undefined);
  if (lasting.some((literal) => known.some((each) => contradicts(each, literal)))) return undefined;
  const all = [...known, ...lasting.filter(({ text }) => !known.some((each) => each.text === text))];
  return all.some((literal) => openCases(literal, all)?.length === 0) ? undefined : all;
}

/** What is known of the time before a visit of `node` began. Undefined if it cannot have had one. */
function beforeVisit(known: readonly Literal[], node: string, left: boolean): Literal[] | undefined {
  const truthOf = (text: string): boolean | undefined => known.find((each) => each.text === text)?.truth;
  if (truthOf(visited(node, 1).text) === false) return undefined;
  const twice = truthOf(`visits ${node} != 1`) ?? truthOf(visited(node, 2).text);
  const outlasts = ({ text, about }: Literal): boolean =>
    !about?.includes(node) || (!left && !text.startsWith('visits '));
  return [...known.filter(outlasts), ...(twice === undefined ? [] : [visited(node, 1, twice)])];
}

/** Nothing has run before the start. */
function holdsAtStart({ text, truth, about }: Literal, flow: Flow): boolean {
  const isOwn = about?.some((id) => flow.subject.nodeIds.has(id));
  return !isOwn || !truth || !/^(has |visits \w+ \d|nodes\.|errors\.)/.test(text);
}

/**
 * A path on which the inquiry is never found safe, if there is one. With `careful`, a path is dropped
 * when the conditions on it contradict each other; without, the search is linear and may err towards a fault.
 */
function findPath<State>(
  point: Point,
  inquiry: Inquiry<State>,
  careful: boolean,
  safe = new Set<string>(),
): Faulty<State> | undefined {
  const queue: Walker<State>[] = [];
  const seen = new Set<string>();
  const push = (walker: Walker<State>): void => {
    if (inquiry.settled(walker.state, walker.known)) return;
    const known = careful ? walker.known : [];
    const key = [
      walker.flow.subject.base.join('.'),
      walker.node,
      inquiry.key(walker.state),
      ...known.map(({ text, truth }) => `${truth} ${text}`).sort(),
    ].join('\n');
    if (seen.has(key) || safe.has(key)) return;
    seen.add(key);
    queue.push({ ...walker, known });
  };
  const cross = (walker: Walker<State>, { exit, guard }: Edge): void => {
    const { flow, trail } = walker;
    const leaving = learn(walker.known, guard);
    const after = leaving && learn(leaving, exit.after);
    if (after === undefined || inquiry.settled(walker.state, after)) return;
    const state = inquiry.cross(walker.state, exit, flow);
    const earlier = exit.entered ? beforeVisit(after, exit.from, true) : after;
    const begun = exit.before.filter(({ text }) => !exit.entered || !text.startsWith(`visits ${exit.from} `));
    // A failure stays known for good, so if this visit did not have it, an earlier one did.
    const failed = exit.failure ? [] : after.filter(({ text }) => text === has(['errors', exit.from]).text);
    const known = earlier && learn(earlier, [...begun, ...failed]);
    const counted =
      known && exit.entered
        ? learn(
            known,
            beforeVisit(
              exit.before.filter((each) => !begun.includes(each)),
              exit.from,
              false,
            ) ?? [],
          )
        : known;
    if (state !== SAFE && counted) {
      push({ flow, node: exit.from, state, known: counted, trail: { label: labelOf(exit), next: trail } });
    }
  };

  const here = { flow: point.flow, node: point.node, state: inquiry.initial, known: learn([], point.known) ?? [] };
  if (inquiry.settled(inquiry.initial, point.known)) return undefined;
  const entering = beforeVisit(here.known, point.node, false);
  if (point.exits) for (const exit of point.exits) cross({ ...here, trail: undefined }, { exit, guard: [] });
  else if (entering) push({ ...here, known: entering, trail: { label: point.node, next: undefined } });

  for (const walker of queue) {
    if (careful && seen.size > MOST_WALKERS) return undefined;
    const { flow, node, known } = walker;
    for (const edge of flow.incoming.get(node) ?? []) cross(walker, edge);
    if (node !== flow.subject.graph.start || !known.every((literal) => holdsAtStart(literal, flow))) continue;
    if (flow.outer === undefined) return { labels: labelsOf(walker.trail), state: walker.state };
    const outside = known.filter(
      ({ text, about }) => about?.every((id) => ownerOf(flow, id) !== flow) && !/\b(item|index)\b/.test(text),
    );
    const entered = beforeVisit(outside, flow.outer.node, false);
    if (entered) {
      push({ ...walker, ...flow.outer, known: entered, trail: { label: flow.outer.node, next: walker.trail } });
    }
  }
  if (!careful) for (const key of seen) safe.add(key);
  return undefined;
}

/** The quick search clears nearly every point, and what it clears stays cleared for the next with the same `safe`. */
export function faultyPath<State>(
  point: Point,
  inquiry: Inquiry<State>,
  safe?: Set<string>,
): Faulty<State> | undefined {
  return findPath(point, inquiry, false, safe) && findPath(point, inquiry, true);
}

function labelsOf(first: Trail | undefined): string[] {
  const labels: string[] = [];
  for (let trail = first; trail; trail = trail.next) labels.push(trail.label);
  return labels;
}
