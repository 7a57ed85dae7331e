import { holds } from '../../expression/expression.ts';
import { attempt, Fault } from '../../expression/fault.ts';
import { withinLimit } from '../../expression/template.ts';
import type { CallResult, Failure } from '../../format/actions.ts';
import { isObject, type Json } from '../../format/json.ts';
import type { GraphNode } from '../../format/nodes/index.ts';
import { describeErrors } from '../../format/problems.ts';
import { clip } from '../../format/wording.ts';
import { beginAttempt, isUncertain, land, outcomeUnknown, repeatLost, scheduleRetry } from '../attempts.ts';
import { inherited } from '../fork.ts';
import { errorsOf, missingFields, renderField, withDefaults } from '../form.ts';
import { frameWith } from '../frames.ts';
import { invoke, requirePermissions } from '../invocation.ts';
import { askHowToRecover, recover } from '../recovery.ts';
import { CELLS } from '../state.ts';
import type { Step } from '../turn.ts';
import { noteUndo } from '../undo.ts';
import { type Behaviour, type Ending, failureOf } from './behaviour.ts';

type Action = GraphNode<'action'>;

export const action: Behaviour<'action'> = {
  good: ['done', 'skipped'],

  enter: (node, step) =>
    recoverable(node, step, () => {
      const { turn, visit } = step;
      const earlier = inherited(step);
      if (earlier !== undefined) return earlier;
      if (node.skipIf !== undefined && holds(node.skipIf, step)) return { outcome: 'skipped' };
      const unapproved = missingApproval(node, step);
      if (unapproved) return { outcome: 'failed', failure: unapproved, final: true };
      if (node.atMostOnce && visit.again?.unasked) {
        return askHowToRecover(node, step, outcomeUnknown('A failure elsewhere in the run cut this call short.'));
      }
      if (node.requires !== undefined && !visit.again?.force && !holds(node.requires, step)) {
        return failed(unmet('PRECONDITION_FAILED', 'requires', node.requires));
      }

      // Otherwise the run would do what it then may not undo.
      if (node.undo) requirePermissions(node.undo, step);
      const unsure = visit.again?.call === undefined ? undefined : turn.get(CELLS.call(visit.again.call));
      const invoked = unsure ? { call: unsure } : invoke(node, step, `${turn.head.id}-${visit.id}`);
      if ('output' in invoked) return finish(node, step, invoked.output);
      turn.set(CELLS.call(visit.id), invoked.call);
      return beginAttempt(step);
    }),

  result: (node, step, result) => recoverable(node, step, () => onResult(node, step, result)),

  lost: (node, step) =>
    recoverable(node, step, () => {
      const failure = repeatLost(step, node.atMostOnce);
      return failure && failed(failure);
    }),

  answer: (node, step, values, by) =>
    recover(step, values, by, (output) => ({
      outcome: 'done',
      output:
        node.output && isObject(output)
          ? withDefaults(
              node.output.map((field) => renderField(field, step)),
              output,
            )
          : output,
    })),

  route: ({ next }, { outcome }) => (outcome === 'skipped' ? (next.skipped ?? next.done) : undefined),

  after(node, step, { outcome, output, unchecked, inherited: taken }) {
    if (!taken && (outcome === 'done' || step.visit.uncertain)) noteUndo(node, step, output ?? unchecked);
  },
};

function onResult(node: Action, step: Step, result: CallResult): Ending | undefined {
  const { visit } = step;
  land(step);
  if (result.ok) {
    // Until its output has passed, a call that went through counts as one that may have.
    visit.uncertain = true;
    const ending = finish(node, step, result.output);
    if (ending.failure === undefined) visit.uncertain = undefined;
    const polls = ending.failure?.code === 'POSTCONDITION_FAILED' && !node.atMostOnce;
    return polls && scheduleRetry(step, node.retry, { ok: false, retryable: true, failure: ending.failure as Failure })
      ? undefined
      : ending;
  }
  const uncertain = isUncertain(result.failure);
  if (uncertain) visit.uncertain = true;
  if (uncertain && node.atMostOnce && result.retryable) return failed(outcomeUnknown(result.failure.message));
  return scheduleRetry(step, node.retry, result) ? undefined : failed(result.failure);
}

function finish(node: Action, step: Step, result: Json): Ending {
  withinLimit(result, 'The output');
  const invalid = (reason: string): Ending => ({
    ...failed({
      code: 'INVALID_OUTPUT',
      message: `The result does not fit \`output\`: ${reason}.`,
      hints: ["Compare the node's `output` with what the action returns."],
    }),
    unchecked: result,
  });
  let output = result;
  if (node.output !== undefined) {
    if (!isObject(result)) return invalid('it is not an object');
    const fields = node.output.map((field) => renderField(field, step));
    const errors = [
      ...missingFields(fields, result).map((field) => ({ field, message: 'is missing' })),
      ...fields.flatMap((field) =>
        Object.hasOwn(result, field.name) ? errorsOf(field, result[field.name] as Json, step.budget) : [],
      ),
    ];
    if (errors.length > 0) return invalid(describeErrors(errors));
    output = withDefaults(fields, result);
  }
  const { turn, visit } = step;
  if (node.ensures === undefined || holds(node.ensures, turn.step(visit, { node: visit.node as string, output }))) {
    return { outcome: 'done', output };
  }
  return { ...failed(unmet('POSTCONDITION_FAILED', 'ensures', node.ensures)), unchecked: output };
}

function missingApproval({ approvedBy }: Action, { turn, place }: Step): Failure | undefined {
  const approved = (id: string): boolean => {
    const scope = frameWith(place, id)?.scope ?? [];
    // An exhausted approval was not asked, and its output is still that of an earlier round.
    if (turn.get(CELLS.node(scope, id))?.error?.code === 'MAX_VISITS') return false;
    const output = turn.get(CELLS.output(scope, id));
    return isObject(output) && output.choice === 'approve';
  };
  if (approvedBy === undefined || approvedBy.some(approved)) return undefined;
  return {
    code: 'NOT_APPROVED',
    message: `The action needs the approval \`${approvedBy.join('` or `')}\`, and does not have it.`,
    hints: ['Route every path to this node through the `approved` outcome.'],
  };
}

function unmet(code: string, key: string, expression: string): Failure {
  return { code, message: `\`${key}\` does not hold: ${clip(expression, 300)}`, hints: [] };
}

function failed(failure: Failure): Ending {
  return { outcome: 'failed', failure };
}

/** An action has an outcome for failure, so a fault in it can be routed, or put to an operator. */
function recoverable(node: Action, step: Step, work: () => Ending | undefined): Ending | undefined {
  const result = attempt(work);
  const ending = result instanceof Fault ? failed(failureOf(result)) : result;
  if (ending?.outcome !== 'failed' || ending.final || ending.inherited || node.onFailure !== 'ask') return ending;
  return askHowToRecover(node, step, ending.failure as Failure);
}
