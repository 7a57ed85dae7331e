import { lowerModel } from '../lowering/agent.ts';
import { lowerAsking } from '../lowering/asking.ts';
import { ASKING_KEYS, type Lower } from './lower.ts';

/** An answer, and its repairs. */
const JUDGE_TURNS = 3;

export const goalCheck: Lower<'goal-check'> = (node, lowering) => {
  const goals = lowering.source.ordered(lowering.at(['goals']), node.goals).map(([name, goal]) => {
    const path = ['goals', name];
    const ways = ['check', 'judge', 'ask'].filter((way) => lowering.wrote(...path, way));
    if (ways.length === 0) {
      lowering.report(path, 'missing-key', `nothing decides the goal \`${name}\``, 'add `check`, `judge` or `ask`');
    }
    if (ways.length > 1) {
      lowering.report(
        path,
        'invalid-value',
        `the goal \`${name}\` has both \`${ways[0]}\` and \`${ways[1]}\``,
        'make two goals of it',
      );
    }
    return {
      name,
      check: lowering.condition([...path, 'check'], goal.check),
      ask: lowering.template([...path, 'ask'], goal.ask),
      judge: lowering.template([...path, 'judge'], goal.judge),
      message: lowering.template([...path, 'message'], goal.message),
    };
  });
  const asks = goals.some((goal) => goal.ask !== undefined);
  const judges = goals.some((goal) => goal.judge !== undefined);
  if (!asks)
    lowering.refuseIdle(
      ASKING_KEYS.filter((key) => !judges || key !== 'show'),
      'no goal has `ask`',
      'remove it',
    );
  if (!judges) lowering.refuseIdle(['provider', 'model'], 'no goal has `judge`', 'remove it');
  // A failed `check` or `judge` gives `unmet` without asking anyone.
  const onlyAsks = goals.every((goal) => goal.ask !== undefined);
  const answers = [...(asks ? ['met', 'cancelled'] : []), ...(onlyAsks ? ['unmet'] : [])];
  return {
    type: 'goal-check',
    goals,
    asking: lowerAsking(node, lowering),
    judge: judges ? { ...lowerModel([], node, lowering), tools: [], maxTurns: JUDGE_TURNS, canAsk: false } : undefined,
    next: lowering.next(node.next, 'met', answers),
  };
};
