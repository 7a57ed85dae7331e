import { html } from 'hono/html';
import { toText } from '../../expression/values.ts';
import type { RequestState } from '../../format/api/documents.ts';
import type { SchemaObject } from '../../format/files/json-schema.ts';
import { isList, isObject, type Json, type JsonObject, own } from '../../format/json.ts';
import { LIMITS } from '../../format/limits.ts';
import { isAbout, PROBLEM_STATUS, type Problem } from '../../format/problems.ts';
import { describeCondition } from '../../format/questions/asked-fields.ts';
import { summarizeChanges } from '../../format/questions/changed-files.ts';
import { describeClosing } from '../../format/questions/closing.ts';
import { optionsOf } from '../../format/questions/options.ts';
import { listNames, plural } from '../../format/text/wording.ts';
import { fieldMarkup } from './field.ts';
import { type Markup, page } from './layout.ts';

const DEEPEST_LIST = 3;

interface Attempt {
  readonly values: JsonObject;
  readonly problem: Problem;
}

const time = (iso: string): string => `${iso.slice(0, 16).replace('T', ' ')} UTC`;

/** One request, and never anything else of its run: a link opens no more than that. */
export function requestPage(request: RequestState, viewer: string, attempt?: Attempt): Response {
  const { pipeline, node, message, feedback, show, expiresAt, closed, canReply } = request;
  const body = html`<p class="soft">${pipeline}${node === null ? '' : ` · ${node}`}</p>
<h1>${message}</h1>
${standing(request, viewer, attempt)}
${feedback === null ? '' : html`<p class="note"><small>Sent back because</small>${feedback}</p>`}
${show === null ? '' : html`<div class="well">${dataMarkup(show, 0)}</div>`}
${changedFiles(request)}
${tally(request)}
${canReply ? form(request, attempt) : ''}
<footer class="soft">${canReply ? `You answer as ${viewer}.` : ''} ${expiresAt !== null && !closed ? `Open until ${time(expiresAt)}.` : ''}</footer>`;
  return page(`${pipeline} asks`, body, attempt && PROBLEM_STATUS[attempt.problem.code]);
}

function standing(
  { closed, canReply, approvals, answerableBy, collected, missingFields }: RequestState,
  viewer: string,
  attempt: Attempt | undefined,
): Markup {
  const note = (text: string): Markup => html`<p class="note ${attempt ? 'bad' : ''}" role="status">${text}</p>`;
  if (closed) {
    const fate = `This request ${describeClosing(closed)} at ${time(closed.at)}.`;
    return note(attempt ? `Your answer was not taken. ${fate}` : fate);
  }
  if (attempt) return note(attempt.problem.errors ? 'Some answers need another look.' : attempt.problem.detail);
  if (approvals?.some(({ by }) => by === viewer)) return note('Your approval is recorded.');
  if (!canReply) {
    return note(
      `This waits for ${answerableBy === null ? 'someone else' : listNames(answerableBy)}, and you cannot answer it.`,
    );
  }
  return Object.keys(collected).length > 0 && missingFields.length > 0
    ? note(`Saved so far. Still needed: ${listNames(missingFields)}.`)
    : '';
}

function dataMarkup(value: Json, depth: number): Markup {
  if (typeof value !== 'object' || value === null) {
    return toText(value).includes('\n') ? html`<pre>\n${toText(value)}</pre>` : html`${toText(value)}`;
  }
  if (depth >= DEEPEST_LIST || Object.keys(value).length === 0) {
    return html`<pre>${JSON.stringify(value, null, 2)}</pre>`;
  }
  if (isList(value)) return html`<ul>${value.map((item) => html`<li>${dataMarkup(item, depth + 1)}</li>`)}</ul>`;
  return html`<dl>${Object.entries(value).map(([key, item]) => html`<dt>${key}</dt><dd>${dataMarkup(item, depth + 1)}</dd>`)}</dl>`;
}

function changedFiles({ runId, changes }: RequestState): Markup {
  if (changes === undefined) return '';
  const { title, lines, command } = summarizeChanges(runId, changes, LIMITS.changedFiles);
  const diff = command ? html`<small>Get the diff with</small><pre>holdpoint ${command.join(' ')}</pre>` : '';
  return html`<div class="well">${title}<ul>${lines.map((line) => html`<li>${line}</li>`)}</ul>${diff}</div>`;
}

function tally({ approvals, approvalsNeeded = 0, quorum, closed }: RequestState): Markup {
  if (approvals === undefined || quorum === 1) return '';
  const roles = isObject(quorum)
    ? ` (in all: ${Object.entries(quorum)
        .map(([role, count]) => `${count} from ${role}`)
        .join(', ')})`
    : '';
  const signed = approvals.map(
    ({ by, at, comment }) =>
      html`<p class="soft">Approved by ${by} at ${time(at)}${comment === null ? '.' : `: ${comment}`}</p>`,
  );
  return html`${signed}${closed ? '' : html`<p class="soft">${plural(approvalsNeeded, 'approval')} still needed${roles}.</p>`}`;
}

function form(request: RequestState, attempt: Attempt | undefined): Markup {
  const { inputType, schema, collected, recommended, digest } = request;
  const isApproval = inputType === 'approval';
  const fields = (Object.entries(schema.properties ?? {}) as [string, SchemaObject][]).filter(
    ([name]) => !(isApproval && name === 'choice'),
  );
  const inputs = fields.map(([name, field]) =>
    fieldMarkup({
      name,
      schema: field,
      value: own(attempt?.values, name) ?? own(collected, name) ?? own(recommended, name),
      note: noteOn(request, name, field),
      errors: (attempt?.problem.errors ?? []).filter((error) => isAbout(error, name)).map(({ message }) => message),
    }),
  );
  const buttons = isApproval
    ? optionsOf(schema.properties?.choice).map(
        ({ value }) =>
          html`<button name="values.choice" value="${toText(value)}">${toText(value).replace(/^./, (letter) => letter.toUpperCase())}</button>`,
      )
    : html`<button>Send</button><button name="cancel" value="true">Decline</button>`;
  return html`<form method="post" novalidate><input type="hidden" name="digest" value="${digest ?? ''}">${inputs}<div class="buttons">${buttons}</div></form>`;
}

function noteOn(
  { schema, conditions, collected, missingFields }: RequestState,
  name: string,
  field: SchemaObject,
): string | undefined {
  const condition = own(conditions, name);
  if (condition?.applies === false) return describeCondition(condition.when);
  if (!schema.required?.includes(name) && field.default === undefined) return 'Optional';
  if (Object.keys(collected).length > 0 && missingFields.includes(name)) return 'Still needed';
  if (typeof field.default === 'string' && optionsOf(field).length === 0) return `If left empty: ${field.default}`;
  return undefined;
}
