import type { EventDocument, RunDocument } from '../../format/documents.ts';
import type { Json } from '../../format/json.ts';
import { describeRequest } from './describe-request.ts';
import { oneLine, placeOf, table, timeSpan } from './text.ts';

/** A `for-each` may have thousands open. */
const MOST_REQUESTS_SHOWN = 10;

export function describeRequests({ requests }: RunDocument): string[] {
  const mineFirst = requests.toSorted((a, b) => Number(b.canReply) - Number(a.canReply));
  const shown = mineFirst.slice(0, MOST_REQUESTS_SHOWN).map(describeRequest);
  const more = requests.length - shown.length;
  return more > 0 ? [...shown, `${more} more are open. \`inbox\` lists those that you may answer.`] : shown;
}

export function undoFailures({ undo }: RunDocument): string[] {
  if (!undo?.failed) return [];
  return [
    `UNDO FAILED for ${undo.failed} of ${undo.done + undo.failed} actions. What they did may still be in place: undo it by hand.`,
    ...undo.failures.map((failure) => `Undo of ${placeOf(failure)}: ${failure.code}: ${failure.message}`),
  ];
}

export function closingLine({ id, status, paused, createdAt, updatedAt }: RunDocument): string {
  const time = timeSpan(Date.parse(updatedAt) - Date.parse(createdAt));
  if (status === 'completed') return `${id} completed in ${time}.`;
  const state = status === 'needs_input' ? 'needs input' : status === 'failed' ? status : `is ${status}`;
  return `${id} ${state}${paused && status !== 'paused' ? ' and is paused' : ''} after ${time}.`;
}

export function logLine({ seq, at, type, node, ...details }: EventDocument): string {
  const shown = Object.entries(details).map(([name, value]) => `${name}=${oneLine(value as Json)}`);
  return [String(seq).padStart(4), at, type.padEnd(16), ...(node === undefined ? [] : [node]), ...shown]
    .join('  ')
    .trimEnd();
}

export function describeRun(run: RunDocument): string {
  const { error, output, undo, fork, subject } = run;
  const rows = [
    ['Run', run.id],
    ['Pipeline', `${run.pipeline} (${run.version.slice(0, 12)})`],
    ['Status', run.paused && run.status !== 'paused' ? `${run.status}, paused` : run.status],
    ...(fork
      ? [
          [
            'Fork of',
            `${fork.runId}${fork.visit === null ? '' : ` from visit ${fork.visit}`}${fork.changed ? ', with changes' : ''}`,
          ],
        ]
      : []),
    ...(subject ? [['Subject', subject.title ? `${oneLine(subject.title)} (${subject.url})` : subject.url]] : []),
    ['Started', `${run.createdAt} by ${run.startedBy}`],
    ['Updated', run.updatedAt],
    ['Input', JSON.stringify(run.input)],
    ...(output === null ? [] : [['Output', JSON.stringify(output)]]),
    ...(error === null
      ? []
      : [
          ['Error', `${error.code}${error.node ? ` at ${placeOf(error)}` : ''}: ${error.message}`],
          ...error.hints.map((hint) => ['Hint', hint]),
        ]),
    ...(run.status === 'queued'
      ? [['Hint', `It starts when the runs ahead of it have ended. \`runs --pipeline ${run.pipeline}\` lists them.`]]
      : []),
    ...(undo ? [['Undo', `${undo.done} done, ${undo.failed} failed`]] : []),
  ];
  return [table(rows), undoFailures(run).join('\n'), ...describeRequests(run)].filter(Boolean).join('\n\n');
}
