import { lowerFields } from '../fields.ts';
import { lowerInvocation, makesCall } from '../invocation.ts';
import type { Lower } from './lower.ts';

export const action: Lower<'action'> = (node, lowering) => {
  const { undo, approved_by: gates } = node;
  if (!makesCall(node.uses)) {
    lowering.refuseIdle(['timeout', 'retry', 'at_most_once'], `\`${node.uses}\` makes no call`, 'remove it');
  }
  if (undo && !makesCall(undo.uses)) {
    lowering.reportValue(
      ['undo', 'uses'],
      'no-effect',
      `\`${undo.uses}\` makes no call, so it undoes nothing`,
      'use an action that does',
    );
  }
  if (node.on_failure === undefined) lowering.warnUnless('skip_if', 'skipped');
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
    output: node.output && lowerFields('output', node.output, lowering),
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
