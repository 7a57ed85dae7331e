import { exceedsBytes } from '../format/json.ts';
import { LIMITS } from '../format/limits.ts';
import type { GraphNode } from '../format/nodes/index.ts';
import { clip } from '../format/wording.ts';
import { slotOf } from './callbacks.ts';
import { where } from './frames.ts';
import { itemsMark } from './items.ts';
import type { Ending } from './nodes/behaviour.ts';
import { CELLS } from './state.ts';
import type { Step } from './turn.ts';

export const FAILURE_CHARS = 2_000;

/** Makes a visit's ending known: to later expressions, and to the journal. */
export function record({ turn, visit }: Step, node: GraphNode, ending: Ending): void {
  const { outcome, output, by, failure, feedback, inherited } = ending;
  const { scope, entered } = visit;
  const id = visit.node as string;
  const visits = turn.get(CELLS.node(scope, id))?.visits ?? 0;
  const { hints: _, ...detail } = failure ?? { hints: [] };
  const error = failure && { ...detail, code: failure.code, message: clip(failure.message, FAILURE_CHARS) };
  if (error) turn.set(CELLS.node(scope, id), { visits, error });
  // A visit without an output removes the last one's, so an old approval cannot pass for a new one.
  if (entered && (output !== undefined || visits > 1)) turn.set(CELLS.output(scope, id), output);
  if (entered && node.keepsHistory) {
    turn.set(CELLS.past(scope, id, visits), { outcome, output: output ?? null, by: by ?? null, at: turn.world.now });
  }

  // What came from outside the engine has a `slot`, by which a fork can take it over.
  const external = inherited || visit.lease !== undefined || visit.phase === 'request' || visit.phase === 'wait';
  const tooLarge = visit.phase === 'block' && exceedsBytes(JSON.stringify(output ?? null), LIMITS.outputBytes);
  turn.log({
    type: 'node.finished',
    ...where(visit),
    outcome,
    by,
    ...(tooLarge ? { outputOmitted: true } : { output }),
    error,
    ...(external && {
      slot: slotOf(turn, scope, id),
      itemsMark: itemsMark(turn, scope),
      feedback: feedback ? clip(feedback, LIMITS.commentChars) : undefined,
      inherited,
    }),
  });
}
