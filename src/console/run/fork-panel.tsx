import type { VNode } from 'preact';
import type { ForkBody, RequestDocument, RunDocument } from '../../format/api/documents.ts';
import { objectSchema } from '../../format/files/fields.ts';
import type { SchemaObject } from '../../format/files/json-schema.ts';
import type { Graph } from '../../format/graph.ts';
import { canonical, type JsonObject, own } from '../../format/json.ts';
import { post } from '../data/api.ts';
import { go, href, useRoute } from '../data/route.ts';
import { useAction } from '../data/use-action.ts';
import { useGet } from '../data/use-query.ts';
import { SchemaForm } from '../forms/schema-form.tsx';
import { Await, Problem } from '../parts/problem.tsx';
import { Panel } from '../parts/screen.tsx';
import { Tabs } from '../parts/tabs.tsx';
import { Value } from './folded.tsx';
import type { Step } from './timeline.ts';

/** An input that the original was never given may stay out, and is asked for. */
function inputSchemaOf({ input }: RunDocument, graph: Graph): SchemaObject {
  const fields =
    graph.input ??
    Object.entries(input).map(([name, value]) => ({
      name,
      optional: false,
      schema: typeof value === 'string' ? { type: 'string' as const } : {},
    }));
  return objectSchema(fields.map((field) => (Object.hasOwn(input, field.name) ? field : { ...field, optional: true })));
}

/** Without `step`, it forks from the start. */
export function ForkPanel({ run, graph, step }: { run: RunDocument; graph: Graph; step?: Step }): VNode {
  const route = useRoute();
  const action = useAction();
  // Only a node's own question has a slot; a model's or a recovery's cannot be answered ahead.
  const asked = step?.first.type === 'request.opened' && step.first.slot !== undefined;
  const changesAnswer = asked && route.query.change !== 'inputs';
  const fork = async (changes: ForkBody): Promise<void> => {
    const body = { from: step?.first.visit, ...changes };
    const made = await action.run(body, (idempotencyKey) =>
      post<RunDocument>(['runs', run.id, 'fork'], body, { idempotencyKey, query: { wait: 0 } }),
    );
    if (made) go(href(['runs', made.id]));
  };
  const changed = (input: JsonObject): JsonObject =>
    Object.fromEntries(
      Object.entries(input).filter(([name, value]) => canonical(value) !== canonical(own(run.input, name) ?? null)),
    );
  const form = { errors: action.problem?.errors, busy: action.busy, submitLabel: 'Fork the run', sendsFromPanel: true };
  return (
    <Panel title={`Fork from ${step?.first.node ?? 'the start'}`} onClose={() => go(href(route.path))}>
      <p class="soft">
        {step
          ? 'A new run takes over the results and answers from before this step, and does the rest again. An approval is asked again if anything changed.'
          : 'A new run does every step again, on the same version of the pipeline.'}{' '}
        This run stays as it is.
      </p>
      {asked && (
        <Tabs
          label="What to change"
          of={[
            { label: 'Change the answer', to: route.with({ change: undefined }), current: changesAnswer },
            { label: 'Change inputs', to: route.with({ change: 'inputs' }), current: !changesAnswer },
          ]}
        />
      )}
      {changesAnswer ? (
        <Question step={step}>
          {({ schema }, initial) => (
            <SchemaForm schema={schema} initial={initial} {...form} onSubmit={(values) => fork({ values })} />
          )}
        </Question>
      ) : (
        <SchemaForm
          schema={inputSchemaOf(run, graph)}
          initial={run.input}
          {...form}
          onSubmit={(input) => fork({ input: changed(input) })}
        />
      )}
      {!action.problem?.errors?.length && <Problem of={action.problem} />}
    </Panel>
  );
}

function Question({
  step,
  children,
}: {
  step: Step;
  children: (request: RequestDocument, answer: JsonObject) => VNode;
}): VNode {
  const id = String(step.first.requestId);
  const loaded = useGet<RequestDocument>(['requests', id], { live: false });
  const answer = Object.assign({}, ...step.events.map(({ values }) => values));
  return (
    <Await loaded={loaded}>
      {(request) => (
        <>
          <p class="text">{request.message}</p>
          <Value label="Shown" of={request.show} />
          {children(request, answer)}
        </>
      )}
    </Await>
  );
}
