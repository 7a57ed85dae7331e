import * as v from 'valibot';
import { auditEvent } from '../audit.ts';
import {
  backupPage,
  backupPlan,
  freezeState,
  restoreBeginBody,
  restoreFinishBody,
  restoreRecordsBody,
  restoreState,
} from '../backup.ts';
import { catalog, catalogFile } from '../catalog.ts';
import { journalPage } from '../chain.ts';
import { changeRequestRecord } from '../change-requests.ts';
import {
  eventDocument,
  forkBody,
  messageBody,
  pipelineSummary,
  replyBody,
  requestDocument,
  runDocument,
  startBody,
} from '../documents.ts';
import { graph } from '../graph.ts';
import { beat, claim, jobResult, sweep } from '../jobs.ts';
import { json, jsonObject } from '../json.ts';
import { planBody } from '../plans.ts';
import { session, signInBody } from '../session.ts';
import { storageReport } from '../storage.ts';
import { backfillBody, triggerEvent, triggerEventDetail } from '../trigger-events.ts';
import { usageReport } from '../usage-totals.ts';
import {
  cleanBody,
  commandOutput,
  evidencePage,
  execBody,
  fileText,
  listBody,
  listing,
  readBody,
} from '../workbench.ts';
import type { PARAMETERS } from './parameters.ts';

export interface Operation {
  /** Generated clients name their methods after this, so it never changes. */
  readonly id: string;
  readonly summary: string;
  readonly parameters?: readonly (keyof typeof PARAMETERS)[];
  readonly body?: v.GenericSchema;
  /** The body may also be a form's fields. */
  readonly form?: true;
  readonly response: v.GenericSchema;
  /** What each status of success means, where there is more than a 200. */
  readonly statuses?: Record<number, string>;
  /** The response may also be server-sent events. */
  readonly stream?: true;
  readonly token?: 'none' | 'optional';
}

/** Stands for a body that is not JSON. */
export const BYTES = v.unknown();
const wanted = v.object({ wanted: v.boolean() });
const cursor = v.nullable(v.string());
const OPERATING = { parameters: ['wait', 'Idempotency-Key'], response: runDocument } as const;

/** Every JSON route. A test holds this table to the app's. */
export const OPERATIONS: Record<`${'GET' | 'POST' | 'PUT' | 'DELETE'} /${string}`, Operation> = {
  'GET /healthz': {
    id: 'getHealth',
    summary: 'Check that the server is up',
    response: v.object({ status: v.literal('ok') }),
    token: 'none',
  },
  'GET /': {
    id: 'getIndex',
    summary: "Read the caller's name and where the lists are",
    response: v.object({ caller: v.string(), pipelines: v.string(), runs: v.string(), requests: v.string() }),
  },
  'GET /openapi.json': { id: 'getOpenApi', summary: 'Read this document', response: jsonObject },
  'GET /v1/session': { id: 'getSession', summary: 'Read who the caller is', response: session },
  'POST /v1/session': {
    id: 'signIn',
    summary: "Exchange a principal's token for a login cookie",
    body: signInBody,
    response: session,
    token: 'none',
  },
  'DELETE /v1/session': { id: 'signOut', summary: 'Clear the login cookie', response: v.object({}), token: 'none' },
  'GET /v1/changes': {
    id: 'awaitChange',
    summary: 'Wait for any run, request or trigger event to change',
    parameters: ['since', 'wait'],
    response: v.object({ cursor: v.string() }),
  },
  'GET /v1/catalog': {
    id: 'getCatalog',
    summary: 'List the files of pipelines, actions and skills',
    response: catalog,
  },
  'GET /v1/catalog/file': {
    id: 'getCatalogFile',
    summary: "Read such a file's text",
    parameters: ['path'],
    response: catalogFile,
  },
  'GET /v1/pipelines': {
    id: 'listPipelines',
    summary: 'List the pipelines',
    response: v.object({ pipelines: v.array(pipelineSummary) }),
  },
  'GET /v1/pipelines/{name}': { id: 'getPipeline', summary: "Read a pipeline's compiled graph", response: graph },
  'POST /v1/pipelines/{name}/runs': {
    id: 'startRun',
    summary: 'Start a run, which asks for any inputs that are missing',
    parameters: ['wait', 'Idempotency-Key'],
    body: startBody,
    response: runDocument,
    statuses: { 200: 'The run that this Idempotency-Key started earlier', 201: 'The new run' },
  },
  'POST /v1/plans': {
    id: 'draftPlan',
    summary: 'Start a run in which a model drafts a pipeline',
    parameters: ['wait', 'Idempotency-Key'],
    body: planBody,
    response: runDocument,
    statuses: { 200: 'The run that this Idempotency-Key started earlier', 201: 'The new run' },
  },
  'GET /v1/runs': {
    id: 'listRuns',
    summary: 'List runs, newest first',
    parameters: ['pipeline', 'status', 'subject', 'waitingFor', 'limit', 'cursor'],
    response: v.object({ runs: v.array(runDocument), cursor }),
  },
  'GET /v1/runs/{id}': {
    id: 'getRun',
    summary: 'Read a run, or wait for it to change',
    parameters: ['after', 'wait'],
    response: runDocument,
  },
  'GET /v1/runs/{id}/graph': { id: 'getRunGraph', summary: 'Read the graph that a run is pinned to', response: graph },
  'GET /v1/runs/{id}/events': {
    id: 'listEvents',
    summary: "Read or stream a run's journal, oldest first",
    parameters: ['after', 'limit', 'wait', 'Last-Event-ID'],
    response: v.object({ events: v.array(eventDocument), cursor: v.number() }),
    stream: true,
  },
  'GET /v1/runs/{id}/journal': {
    id: 'exportJournal',
    summary: "Read a run's journal as it is stored, with its chain of hashes",
    parameters: ['after', 'limit'],
    response: journalPage,
  },
  'GET /v1/audit': {
    id: 'listAuditEvents',
    summary: 'List what people and agents did in all runs, newest first',
    parameters: ['pipeline', 'actor', 'type', 'limit', 'cursor'],
    response: v.object({ events: v.array(auditEvent), cursor }),
  },
  'GET /v1/change-requests': {
    id: 'listChangeRequests',
    summary: 'List the Change Requests that runs have opened, newest first',
    parameters: ['pipeline', 'limit', 'cursor'],
    response: v.object({ changeRequests: v.array(changeRequestRecord), cursor }),
  },
  'GET /v1/usage': {
    id: 'getUsage',
    summary: "Total the models' tokens and cost over a period",
    parameters: ['from', 'to', 'pipeline', 'by'],
    response: usageReport,
  },
  'GET /v1/storage': { id: 'getStorage', summary: 'The bytes and runs in each partition', response: storageReport },
  'POST /v1/runs/{id}/cancel': { id: 'cancelRun', summary: 'Cancel a run', ...OPERATING },
  'POST /v1/runs/{id}/pause': { id: 'pauseRun', summary: 'Stop a run from taking new steps', ...OPERATING },
  'POST /v1/runs/{id}/resume': { id: 'resumeRun', summary: 'Undo a pause. It never passes a question', ...OPERATING },
  'POST /v1/runs/{id}/retry': {
    id: 'retryRun',
    summary: 'Go on with a failed run from the node that failed',
    ...OPERATING,
  },
  'POST /v1/runs/{id}/messages': {
    id: 'postMessage',
    summary: 'Post a message that later nodes see',
    ...OPERATING,
    parameters: ['Idempotency-Key'],
    body: messageBody,
  },
  'POST /v1/runs/{id}/fork': {
    id: 'forkRun',
    summary: 'Start a new run from an earlier visit of this one, with another input or answer',
    ...OPERATING,
    body: forkBody,
    statuses: { 200: 'The fork that this Idempotency-Key made earlier', 201: 'The new run' },
  },
  'GET /v1/runs/{id}/evidence': {
    id: 'listEvidence',
    summary: "List a run's evidence, oldest first",
    parameters: ['limit', 'cursor'],
    response: evidencePage,
  },
  'GET /v1/runs/{id}/evidence/{hash}': {
    id: 'getEvidence',
    summary: "Download a piece of evidence, or a snapshot's patch",
    response: BYTES,
  },
  'POST /v1/runs/{id}/sandbox/list': {
    id: 'listSandbox',
    summary: "List a folder of a run's sandbox",
    parameters: ['wait'],
    body: listBody,
    response: listing,
  },
  'POST /v1/runs/{id}/sandbox/read': {
    id: 'readSandbox',
    summary: "Read a file of a run's sandbox",
    parameters: ['wait'],
    body: readBody,
    response: fileText,
  },
  'POST /v1/runs/{id}/sandbox/exec': {
    id: 'execSandbox',
    summary: "Run a command in a run's sandbox",
    parameters: ['wait'],
    body: execBody,
    response: commandOutput,
  },
  'POST /v1/runs/{id}/sandbox/clean': {
    id: 'cleanSandbox',
    summary: "Remove a run's worktree, and keep its snapshot",
    parameters: ['wait'],
    body: cleanBody,
    response: v.object({}),
  },
  'POST /v1/runner/claim': {
    id: 'claimJob',
    summary: 'As a runner, take a job or wait for one',
    parameters: ['wait'],
    body: claim,
    response: v.object({ job: v.nullable(jsonObject) }),
  },
  'POST /v1/runner/jobs/{id}/beat': {
    id: 'beatJob',
    summary: "Renew a job's lease, and send its new output",
    body: beat,
    response: wanted,
  },
  'PUT /v1/runner/jobs/{id}/blobs/{hash}': {
    id: 'putBlob',
    summary: "Upload a job's evidence under its SHA-256",
    body: BYTES,
    response: v.object({}),
  },
  'GET /v1/runner/jobs/{id}/blobs/{hash}': {
    id: 'getBlob',
    summary: 'Download a patch that a job names',
    response: BYTES,
  },
  'POST /v1/runner/jobs/{id}/result': {
    id: 'finishJob',
    summary: "Send a job's result",
    body: jobResult,
    response: wanted,
  },
  'POST /v1/runner/sweep': {
    id: 'sweepWorktrees',
    summary: 'Learn which worktrees are no longer to be kept',
    body: sweep,
    response: v.object({ remove: v.array(v.string()) }),
  },
  'POST /v1/freeze': { id: 'freeze', summary: 'Refuse all writes, and stop timers and calls', response: freezeState },
  'POST /v1/thaw': { id: 'thaw', summary: 'End a freeze', response: freezeState },
  'GET /v1/backup': { id: 'planBackup', summary: "Get a cursor for each partition's records", response: backupPlan },
  'GET /v1/backup/records': {
    id: 'getBackupRecords',
    summary: "Read a page of a partition's records",
    parameters: ['place'],
    response: backupPage,
  },
  'POST /v1/restore/begin': {
    id: 'beginRestore',
    summary: 'Begin a restore, or learn how far it has got',
    body: restoreBeginBody,
    response: restoreState,
  },
  'POST /v1/restore/records': {
    id: 'restoreRecords',
    summary: "Store a backup's next records",
    body: restoreRecordsBody,
    response: restoreState,
  },
  'POST /v1/restore/finish': {
    id: 'finishRestore',
    summary: 'Complete a restore, and let its runs move',
    body: restoreFinishBody,
    response: restoreState,
  },
  'POST /v1/restore/abandon': {
    id: 'abandonRestore',
    summary: 'Drop a restore that is not complete',
    response: restoreState,
  },
  'GET /v1/requests': {
    id: 'listRequests',
    summary: 'List the open requests that the caller may answer, by default newest first',
    parameters: ['order', 'limit', 'cursor'],
    response: v.object({ requests: v.array(requestDocument), cursor }),
  },
  'GET /v1/requests/{id}': { id: 'getRequest', summary: 'Read a request, open or closed', response: requestDocument },
  'POST /v1/requests/{id}/reply': {
    id: 'reply',
    summary: 'Answer a request with either `values` or `cancel`, and get the run with its next question',
    parameters: ['wait', 'Idempotency-Key'],
    body: replyBody,
    form: true,
    response: runDocument,
  },
  'POST /callbacks/{token}': {
    id: 'answerCallback',
    summary: 'Answer a follow-up through its signed URL, with a reply or the bare values',
    body: v.union([replyBody, jsonObject]),
    form: true,
    response: v.object({ status: v.picklist(['answered', 'open', 'held']), missingFields: v.array(v.string()) }),
    token: 'none',
  },
  'POST /v1/pipelines/{name}/triggers/{trigger}/backfill': {
    id: 'backfill',
    summary: 'Start a run for each tick of a schedule in a past range that has none',
    body: backfillBody,
    response: v.object({ events: v.array(triggerEvent) }),
  },
  'GET /v1/trigger-events': {
    id: 'listTriggerEvents',
    summary: 'List deliveries and ticks with what became of them, newest first',
    parameters: ['pipeline', 'outcome', 'limit', 'cursor'],
    response: v.object({ events: v.array(triggerEvent), cursor }),
  },
  'GET /v1/trigger-events/{id}': {
    id: 'getTriggerEvent',
    summary: 'Read a delivery or a tick, with its payload',
    response: triggerEventDetail,
  },
  'POST /v1/trigger-events/{id}/replay': {
    id: 'replayTriggerEvent',
    summary: 'Put a delivery or a tick through the current trigger, unless it has started a run',
    response: triggerEvent,
  },
  'POST /hooks/{pipeline}/{trigger}': {
    id: 'deliverWebhook',
    summary: "Deliver a webhook, proved by the signature or token that the trigger's `verify` names",
    parameters: ['Idempotency-Key'],
    body: json,
    form: true,
    response: v.union([
      v.object({ status: v.picklist(['started', 'duplicate', 'ignored']), runId: v.nullable(v.string()) }),
      v.object({ challenge: v.string() }),
    ]),
    token: 'optional',
  },
};
