import { renderText } from '../../expression/template.ts';
import { hashJson } from '../../format/hash.ts';
import { type FieldError, invalidInput } from '../../format/problems.ts';
import { hasSigned } from '../entitlement.ts';
import type { Reply } from '../events.ts';
import { sortValues } from '../form.ts';
import type { Taken } from '../reply.ts';
import { ask, renderShow } from '../requests.ts';
import type { Request, Signature } from '../state.ts';
import type { Step } from '../turn.ts';
import type { Behaviour, Ending } from './behaviour.ts';
import { choiceFields } from './choice-fields.ts';

export const approval: Behaviour<'approval'> = {
  good: 'approved',
  enter(node, step) {
    const { head } = step.turn;
    const message =
      node.prompt === undefined ? `Approve ${step.visit.node} in ${head.pipeline}?` : renderText(node.prompt, step);
    const show = renderShow(node.asking, step);
    const choices = node.next.revised ? ['approve', 'reject', 'revise'] : ['approve', 'reject'];
    const question = {
      inputType: 'approval' as const,
      message,
      show,
      fields: choiceFields(choices.map((key) => ({ key }))),
      audience: {
        needs: 'approve' as const,
        barred: node.selfApproval ? undefined : [head.startedBy, ...(head.selves ?? [])],
      },
      approval: { digest: hashJson({ message, show: show ?? null }), quorum: node.quorum, signatures: [] },
    };
    return ask(question, node.asking, step);
  },
};

/** Each approver's reply stands alone: nothing is collected from one for the next. */
export function countSignature(request: Request, reply: Reply, { turn, budget }: Step): Taken {
  const tally = request.approval as NonNullable<Request['approval']>;
  const values = reply.values ?? {};
  const { valid, errors } = sortValues(request.fields, values, budget);
  const comment = (valid.comment as string | undefined)?.trim() || null;
  errors.push(...omissions(reply, comment));
  if (errors.length > 0) {
    return {
      problem: invalidInput(errors, 'Nothing was recorded. Send `choice` again, with `comment` if you have one.'),
    };
  }

  const signature = { by: reply.caller.name, at: turn.world.now, comment };
  if (valid.choice !== 'approve') {
    return { request, values, settle: () => decided(valid.choice as string, [signature], tally.digest) };
  }
  if (hasSigned(request, reply.caller)) return {};
  const signatures = [...tally.signatures, signature];
  const settle = signatures.length >= tally.quorum ? () => decided('approve', signatures, tally.digest) : undefined;
  return { request: { ...request, approval: { ...tally, signatures } }, values, settle };
}

function omissions({ cancel, values = {} }: Reply, comment: string | null): FieldError[] {
  if (cancel) return [{ field: 'cancel', message: 'is not possible for an approval: reject it instead' }];
  if (values.choice === undefined) return [{ field: 'choice', message: 'is missing' }];
  return values.choice === 'revise' && comment === null
    ? [{ field: 'comment', message: 'must say what to revise' }]
    : [];
}

function decided(choice: string, signatures: readonly Signature[], digest: string): Ending {
  const comment = signatures.findLast((signature) => signature.comment !== null)?.comment ?? null;
  const by = signatures.at(-1)?.by;
  const output = { choice, by: signatures.map((signature) => signature.by), comment, digest };
  if (choice === 'approve') return { outcome: 'approved', output, by };
  if (choice === 'revise') return { outcome: 'revised', output, by, feedback: comment ?? undefined };
  const failure = {
    code: 'REJECTED',
    message: `Rejected by ${by}${comment === null ? '.' : `: ${comment}`}`,
    hints: [],
  };
  return { outcome: 'rejected', output, by, failure, feedback: comment ?? undefined };
}
