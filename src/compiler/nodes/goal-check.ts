import { lowerAsking } from '../asking.ts';
import { ASKING_KEYS, type Lower } from './lower.ts';

export const goalCheck: Lower<'goal-check'> = (node, lowering) => {
  const goals = lowering.source.ordered(lowering.at(['goals']), node.goals).map(([name, goal]) => {
    const path = ['goals', name];
    const ways = ['check', 'ask'].filter((way) => lowering.wrote(...path, way));
    if (ways.length === 0) {
      lowering.report(path, 'missing-key', `nothing decides the goal \`${name}\``, 'add `check` or `ask`');
    }
    if (ways.length > 1) {
      lowering.report(
        path,
        'invalid-value',
        `the goal \`${name}\` has both \`check\` and \`ask\``,
        'make two goals of it',
      );
    }
    return {
      name,
      check: lowering.condition([...path, 'check'], goal.check),
      ask: lowering.template([...path, 'ask'], goal.ask),
      message: lowering.template([...path, 'message'], goal.message),
    };
  });
  const asks = goals.some((goal) => goal.ask !== undefined);
  if (!asks) lowering.refuseIdle(ASKING_KEYS, 'no goal has `ask`', 'remove it');
  // A failed `check` gives `unmet` without asking anyone.
  const onlyAsks = goals.every((goal) => goal.check === undefined);
  const answers = [...(asks ? ['met', 'cancelled'] : []), ...(onlyAsks ? ['unmet'] : [])];
  return {
    type: 'goal-check',
    goals,
    asking: lowerAsking(node, lowering),
    next: lowering.next(node.next, 'met', answers),
  };
};
