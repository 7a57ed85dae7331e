import { type IconNode, LifeBuoy, ListChecks, MessageCircleQuestion, Split, Stamp, TextCursorInput } from 'lucide';
import type { RequestState } from '../../format/api/documents.ts';

export const KINDS: Readonly<Record<RequestState['inputType'], { label: string; icon: IconNode }>> = {
  input: { label: 'Missing input', icon: TextCursorInput },
  decision: { label: 'Decision', icon: Split },
  'follow-up': { label: 'Question', icon: MessageCircleQuestion },
  'goal-check': { label: 'Goal check', icon: ListChecks },
  approval: { label: 'Approval', icon: Stamp },
  recovery: { label: 'Recovery', icon: LifeBuoy },
};
