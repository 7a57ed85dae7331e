import type { EventDocument, RunDocument } from '../../format/documents.ts';
import type { Json } from '../../format/json.ts';
import { describeRequest } from './describe-request.ts';
import { oneLine, table, timeSpan } from './text.ts';

export function closingLine({ id, status, createdAt, updatedAt }: RunDocument): string {
  const time = timeSpan(Date.parse(updatedAt) - Date.parse(createdAt));
  if (status === 'completed') return `${id} completed in ${time}.`;
  const state = status === 'needs_input' ? 'needs input' : status === 'failed' ? status : `is ${status}`;
  return `${id} ${state} after ${time}.`;
}

export function logLine({ seq, at, type, node, ...details }: EventDocument): string {
  const shown = Object.entries(details).map(([name, value]) => `${name}=${oneLine(value as Json)}`);
  return [String(seq).padStart(4), at, type.padEnd(16), ...(node === undefined ? [] : [node]), ...shown]
    .join('  ')
    .trimEnd();
}

export function describeRun(run: RunDocument): string {
  const { error, output } = run;
  const rows = [
    ['Run', run.id],
    ['Pipeline', `${run.pipeline} (${run.version.slice(0, 12)})`],
    ['Status', run.status],
    ['Started', `${run.createdAt} by ${run.startedBy}`],
    ['Updated', run.updatedAt],
    ['Input', JSON.stringify(run.input)],
    ...(output === null ? [] : [['Output', JSON.stringify(output)]]),
    ...(error === null
      ? []
      : [
          ['Error', `${error.code}${error.node ? ` at ${error.node}` : ''}: ${error.message}`],
          ...error.hints.map((hint) => ['Hint', hint]),
        ]),
  ];
  return [table(rows), ...run.requests.map(describeRequest)].join('\n\n');
}
