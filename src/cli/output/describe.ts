import type { EventDocument, RequestDocument, RunDocument } from '../../format/documents.ts';
import { formatDuration } from '../../format/duration.ts';
import { isObject, type Json, own } from '../../format/json.ts';
import { type SchemaObject, typesOf } from '../../format/json-schema.ts';
import { clip } from '../../format/wording.ts';

const SHOWN_CHARS = 200;

export function oneLine(value: Json): string {
  return clip((typeof value === 'string' ? value : JSON.stringify(value)).replace(/\s+/g, ' '), SHOWN_CHARS);
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, '  ');
}

export function table(rows: readonly (readonly string[])[]): string {
  const widths = rows[0]?.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0))) ?? [];
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column] as number))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** The line that an event gets while a run is followed, if it gets one. */
export function progressLine({ type, node, by, outcome, attempt, delayMs, error }: EventDocument): string | undefined {
  if (type === 'node.finished') return `${node}: ${outcome}${by ? ` (${by})` : ''}`;
  if (type !== 'action.retrying' || !isObject(error)) return undefined;
  return `${node}: attempt ${attempt} failed, next in ${formatDuration(Number(delayMs))}: ${oneLine(error.message ?? '')}`;
}

export function logLine({ seq, at, type, node, ...details }: EventDocument): string {
  const shown = Object.entries(details).map(([name, value]) => `${name}=${oneLine(value as Json)}`);
  return [String(seq).padStart(4), at, type.padEnd(16), ...(node === undefined ? [] : [node]), ...shown]
    .join('  ')
    .trimEnd();
}

function describeField(name: string, schema: SchemaObject, request: RequestDocument): string[] {
  const [given, recommended] = [own(request.collected, name), own(request.recommended, name)];
  const notes = [
    schema.title,
    schema.description,
    given !== undefined
      ? `given: ${oneLine(given)}`
      : recommended !== undefined
        ? `recommended: ${oneLine(recommended)}`
        : undefined,
    given === undefined && !request.missingFields.includes(name) ? 'optional' : undefined,
  ];
  return [
    oneLine(name),
    oneLine(schema.enum?.map(oneLine).join(' | ') ?? typesOf(schema).join(' or ')),
    oneLine(notes.filter(Boolean).join('; ')),
  ];
}

export function describeRequest(request: RequestDocument): string {
  const { feedback, show, approvals, quorum, expiresAt, schema } = request;
  const fields = Object.entries(schema.properties ?? {}) as [string, SchemaObject][];
  const labels = fields.flatMap(([, field]) => (field.enum ? ((field.oneOf ?? []) as SchemaObject[]) : []));
  return [
    request.message,
    ...[
      feedback === null ? '' : `Sent back: ${feedback}`,
      show === null ? '' : typeof show === 'string' ? show : JSON.stringify(show, null, 2),
      table(fields.map(([name, field]) => describeField(name, field, request))),
      indent(
        table(
          labels.map((choice) => [
            oneLine(choice.const ?? ''),
            oneLine([choice.title, choice.description].filter(Boolean).join(': ')),
          ]),
        ),
      ),
      approvals === undefined
        ? ''
        : `Approved by ${approvals.length} of ${quorum}${approvals.length > 0 ? `: ${approvals.map(({ by }) => by).join(', ')}` : ''}`,
      expiresAt === null ? '' : `Open until ${expiresAt}`,
    ]
      .filter(Boolean)
      .map(indent),
    request.canReply ? 'Answer with:' : 'It waits for someone else, who can answer (locally, with --as NAME) with:',
    indent(request.exampleCommand),
  ].join('\n');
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
