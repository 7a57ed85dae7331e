import { type ConversionConfig, toJsonSchema, toJsonSchemaDefs } from '@valibot/to-json-schema';
import * as v from 'valibot';
import {
  eventDocument,
  forkBody,
  messageBody,
  pipelineSummary,
  problemDocument,
  RUN_STATUSES,
  replyBody,
  requestDocument,
  runDocument,
  startBody,
} from './documents.ts';
import { graph } from './graph.ts';
import { json, jsonObject } from './json.ts';
import { anySchema } from './json-schema.ts';
import { wholeNumber } from './keys.ts';
import { LIMITS } from './limits.ts';
import { subjectUrl } from './subject.ts';
import { backfillBody, EVENT_OUTCOMES, triggerEvent, triggerEventDetail } from './trigger-events.ts';

const COMPONENTS = {
  Run: runDocument,
  Request: requestDocument,
  Event: eventDocument,
  Pipeline: pipelineSummary,
  Problem: problemDocument,
  Reply: replyBody,
  TriggerEvent: triggerEvent,
  Graph: graph,
  JsonSchema: anySchema,
};

type Parameter = readonly [place: 'query' | 'header', shape: v.GenericSchema, description: string];

const PARAMETERS = {
  wait: [
    'query',
    v.pipe(v.number(), v.minValue(0), v.maxValue(LIMITS.waitSeconds)),
    'Seconds to wait for the run. By default 10 on a POST but for a pause, and otherwise 0.',
  ],
  after: ['query', wholeNumber(0, 2 ** 32 - 1), 'The last `seq` that the caller has seen.'],
  limit: ['query', wholeNumber(1, LIMITS.pageItems), 'The most items on a page.'],
  cursor: ['query', v.string(), 'The `cursor` of the page before.'],
  pipeline: ['query', v.string(), 'Only those of this pipeline.'],
  subject: ['query', subjectUrl, 'Only runs whose subject has this URL.'],
  outcome: ['query', v.picklist(EVENT_OUTCOMES), 'Only events with this outcome.'],
  status: ['query', v.picklist(RUN_STATUSES), 'Only runs with this status.'],
  'Idempotency-Key': [
    'header',
    v.pipe(v.string(), v.maxLength(LIMITS.idempotencyKeyChars)),
    'Makes a repeat of the call have no further effect.',
  ],
  'Last-Event-ID': ['header', v.string(), 'Resumes an event stream after this `seq`.'],
} satisfies Record<string, Parameter>;

interface Operation {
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

const cursor = v.nullable(v.string());

/** Every JSON route. A test holds this table to the app's. */
const OPERATING = { parameters: ['wait', 'Idempotency-Key'], response: runDocument } as const;

const OPERATIONS: Record<`${'GET' | 'POST'} /${string}`, Operation> = {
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
  'GET /v1/runs': {
    id: 'listRuns',
    summary: 'List runs, newest first',
    parameters: ['pipeline', 'status', 'subject', 'limit', 'cursor'],
    response: v.object({ runs: v.array(runDocument), cursor }),
  },
  'GET /v1/runs/{id}': {
    id: 'getRun',
    summary: 'Read a run, or wait for it to change',
    parameters: ['after', 'wait'],
    response: runDocument,
  },
  'GET /v1/runs/{id}/events': {
    id: 'listEvents',
    summary: "Read or stream a run's journal, oldest first",
    parameters: ['after', 'limit', 'wait', 'Last-Event-ID'],
    response: v.object({ events: v.array(eventDocument), cursor: v.number() }),
    stream: true,
  },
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
  'GET /v1/requests': {
    id: 'listRequests',
    summary: 'List the open requests that the caller may answer, newest first',
    parameters: ['limit', 'cursor'],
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

const CONFIG = {
  target: 'draft-2020-12',
  ignoreActions: ['metadata', 'readonly'],
  overrideRef: ({ referenceId }) => `#/components/schemas/${referenceId}`,
} satisfies ConversionConfig;

function schemaOf(shape: v.GenericSchema): object {
  const { $schema: _, $defs: __, ...schema } = toJsonSchema(shape, { ...CONFIG, definitions: COMPONENTS });
  return schema;
}

function describe(path: string, operation: Operation): object {
  const { id, summary, parameters = [], body, form, response, statuses = { 200: 'OK' }, stream, token } = operation;
  const inPath = [...path.matchAll(/\{(\w+)\}/g)].map(([, name]) => name);
  const content = {
    'application/json': { schema: schemaOf(response) },
    ...(stream && { 'text/event-stream': { schema: { type: 'string' } } }),
  };
  return {
    operationId: id,
    summary,
    ...(token && { security: token === 'none' ? [] : [{}, { bearer: [] }] }),
    parameters: [
      ...inPath.map((name) => ({ name, in: 'path', required: true, schema: { type: 'string' } })),
      ...parameters.map((name) => ({ $ref: `#/components/parameters/${name}` })),
    ],
    ...(body && {
      requestBody: {
        required: true,
        content: {
          'application/json': { schema: schemaOf(body) },
          ...(form && { 'application/x-www-form-urlencoded': { schema: { type: 'object' } } }),
        },
      },
    }),
    responses: {
      ...Object.fromEntries(Object.entries(statuses).map(([code, description]) => [code, { description, content }])),
      default: { $ref: '#/components/responses/Problem' },
    },
  };
}

export function openApiDocument(): object {
  const paths: Record<string, object> = {};
  for (const [route, operation] of Object.entries(OPERATIONS)) {
    const [method, path] = route.split(' ') as [string, string];
    paths[path] = { ...paths[path], [method.toLowerCase()]: describe(path, operation) };
  }
  const parameters = Object.entries(PARAMETERS).map(([name, [place, shape, description]]) => [
    name,
    { name, in: place, description, schema: schemaOf(shape) },
  ]);
  return {
    openapi: '3.1.0',
    info: {
      title: 'Holdpoint',
      version: '1',
      description: 'Pipelines that stop for people and agents. Documents may gain keys.',
      license: { name: 'MIT', identifier: 'MIT' },
    },
    servers: [{ url: '/' }],
    security: [{ bearer: [] }],
    paths,
    components: {
      securitySchemes: { bearer: { type: 'http', scheme: 'bearer' } },
      parameters: Object.fromEntries(parameters),
      responses: {
        Problem: {
          description: 'A refusal, as in RFC 9457. Programs should go by `code`.',
          content: { 'application/problem+json': { schema: schemaOf(problemDocument) } },
        },
      },
      schemas: toJsonSchemaDefs(COMPONENTS, CONFIG),
    },
  };
}
