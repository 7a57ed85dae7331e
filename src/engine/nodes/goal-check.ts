import { holds } from '../../expression/expression.ts';
import { renderText, withinLimit } from '../../expression/template.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { ask } from '../requests.ts';
import type { Step } from '../turn.ts';
import type { Behaviour, Ending } from './behaviour.ts';

type Goal = GraphNode<'goal-check'>['goals'][number];

function verdict(unmet: readonly Goal[], step: Step): Ending {
  const feedback = unmet
    .map(({ name, message }) => (message === undefined ? `The goal ${name} is not met.` : renderText(message, step)))
    .join('\n');
  const output = withinLimit(
    { met: unmet.length === 0, unmet: unmet.map(({ name }) => name), feedback },
    'The feedback',
  );
  if (output.met) return { outcome: 'met', output, feedback };
  return {
    outcome: 'unmet',
    output,
    feedback,
    failure: {
      code: 'GOALS_UNMET',
      message: feedback,
      hints: ['Route the `unmet` outcome to give the run another try.'],
    },
  };
}

export const goalCheck: Behaviour<'goal-check'> = {
  good: ['met'],
  enter(node, step) {
    const unmet = node.goals.filter(({ check }) => check !== undefined && !holds(check, step));
    const asked = node.goals.filter((goal) => goal.ask !== undefined);
    // Nobody is asked to judge work that a check has already turned down.
    if (unmet.length > 0 || asked.length === 0) return verdict(unmet, step);
    const fields = asked.map((goal) => ({
      name: goal.name,
      schema: { type: 'boolean' as const, title: renderText(goal.ask as string, step) },
      optional: false,
    }));
    return ask(
      { inputType: 'goal-check', message: fields.map(({ schema }) => schema.title).join('\n'), fields },
      node.asking,
      step,
    );
  },

  answer: (node, step, values) =>
    verdict(
      node.goals.filter((goal) => goal.ask !== undefined && values[goal.name] !== true),
      step,
    ),
};
