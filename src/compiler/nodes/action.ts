import { lowerFields } from '../fields.ts';
import { lowerInvocation, makesCall, ownAction } from '../invocation.ts';
import type { Lower } from './lower.ts';

export const action: Lower<'action'> = (node, lowering) => {
  const { undo, approved_by: gates } = node;
  if (!makesCall(node.uses, lowering)) {
    lowering.refuseIdle(['timeout', 'retry', 'at_most_once'], `\`${node.uses}\` makes no call`, 'remove it');
  }
  if (undo && !makesCall(undo.uses, lowering)) {
    lowering.reportValue(
      ['undo', 'uses'],
      'no-effect',
      `\`${undo.uses}\` makes no call, so it undoes nothing`,
      'use an action that does',
    );
  }
  if (node.on_failure === undefined) lowering.warnUnless('skip_if', 'skipped');
  const own = ownAction(node.uses, lowering);
  if (own?.needsApproval && !lowering.wrote('approved_by')) {
    lowering.reportValue(
      ['uses'],
      'gate-bypassed',
      `\`${node.uses}\` needs an approval, and the node names none`,
      'add `approved_by`, with the id of an approval before this node',
    );
  }
  if (ownAction(undo?.uses, lowering)?.needsApproval) {
    lowering.reportValue(
      ['undo', 'uses'],
      'gate-bypassed',
      `\`${undo?.uses}\` needs an approval, and nobody approves an undo`,
      'undo with an action that needs none',
    );
  }
  const output = node.output && lowerFields('output', node.output, lowering);
  const approvedBy = typeof gates === 'string' ? [gates] : gates;
  for (const [index, name] of approvedBy?.entries() ?? []) {
    lowering.sites.gates.push({
      path: lowering.at(typeof gates === 'string' ? ['approved_by'] : ['approved_by', index]),
      name,
    });
  }
  return {
    type: 'action',
    ...lowerInvocation([], node, lowering),
    // A node can ask more of a result than its action does, and never less.
    output: own?.output ? [...own.output, ...(output ?? [])] : output,
    atMostOnce: node.at_most_once || undefined,
    skipIf: lowering.condition(['skip_if'], node.skip_if),
    requires: lowering.condition(['requires'], node.requires),
    ensures: lowering.condition(['ensures'], node.ensures),
    onFailure: node.on_failure,
    undo: undo && { ...lowerInvocation(['undo'], undo, lowering), always: undo.always ?? false },
    approvedBy,
    next: lowering.next(node.next, 'done'),
  };
};
