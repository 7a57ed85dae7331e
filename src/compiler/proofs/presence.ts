import type { Finding } from '../diagnostic.ts';
import type { Read } from './checker.ts';
import { ownerOf } from './flow.ts';
import { has, implies, literalsOfSource } from './literals.ts';
import { faultyPath, type Inquiry, type Point, SAFE } from './search.ts';

/** `absent` once the path is known to lack the value; the search then goes on only to see if it can be taken. */
type State = 'unknown' | 'absent';

function inquiryOf({ path, member }: Read, point: Point): Inquiry<State> {
  const [root, id = ''] = path;
  const owner = root === 'nodes' || root === 'errors' ? ownerOf(point.flow, id) : undefined;
  const when =
    typeof member?.absent === 'object' ? member.absent.when.replace(/\bfields\b/g, `nodes.${id}`) : undefined;
  const [present, conditions] = [has(path), literalsOfSource(when, true)];
  const applies = (known: Point['known']): boolean =>
    conditions.length > 0 && !member?.partial && conditions.every((each) => implies(known, each));
  return {
    initial: 'unknown',
    key: (state) => state,
    settled: (state, known) => state === 'unknown' && (implies(known, present) || applies(known)),
    cross(state, exit, flow) {
      if (state === 'absent' || exit.from !== id || flow !== owner || !exit.entered || root === 'errors') return state;
      if (member === undefined) return 'absent';
      // Where the whole output is absent, that has a diagnostic of its own.
      return !exit.output || (member.absent === undefined && exit.outcome !== 'incomplete') ? SAFE : 'absent';
    },
  };
}

/** Proves that what expressions read is there on every path. */
export class Presence {
  readonly #cleared = new Map<string, Set<string>>();

  check(read: Read, point: Point, source: string): Finding | undefined {
    const { path, member } = read;
    const at = { ...point, known: [...point.known, ...read.known] };
    const ofNode = member !== undefined && path[0] === 'nodes';
    const fact = `${ownerOf(point.flow, path[1] ?? '')?.subject.base} ${path.join('.')}`;
    const cleared = this.#cleared.get(fact) ?? new Set();
    this.#cleared.set(fact, cleared);
    // A field is in question only where its node has run.
    const trail = faultyPath(
      ofNode ? { ...at, known: [...at.known, has(path.slice(0, 2))] } : at,
      inquiryOf(read, at),
      cleared,
    )?.labels;
    if (trail === undefined) return undefined;

    const [root, id] = path;
    const reader = `when \`${point.node}\` reads it`;
    const written = /^[\w.]+/.exec(source.slice(read.start))?.[0];
    const whole = written?.startsWith(path.join('.')) ? written : path.join('.');
    const optional = `${path.slice(0, -1).join('.')}.?${whole.slice(path.slice(0, -1).join('.').length + 1)}`.replace(
      /\.\w+$/,
      (last) => (source.includes(`${whole}(`) ? '' : last),
    );
    const hint = `write ${optional}.orValue(…), or test has(${path.join('.')}) first`;
    if (member !== undefined) {
      return {
        code: 'maybe-not-run',
        message: `\`${path.join('.')}\` may be absent ${reader}`,
        hint,
        path: member.partial ? trail : undefined,
      };
    }
    const ran = trail
      .slice(0, point.exits ? undefined : -1)
      .some((label) => label === id || label.startsWith(`${id} (`));
    const what = root === 'errors' ? 'may not have failed' : ran ? 'may have no output' : 'may not have run';
    return { code: 'maybe-not-run', message: `\`${id}\` ${what} ${reader}`, hint, path: trail };
  }
}
