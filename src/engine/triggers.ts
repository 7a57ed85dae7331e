import { Budget } from '../expression/budget.ts';
import { holds } from '../expression/expression.ts';
import { attempt, Fault, fail } from '../expression/fault.ts';
import { render, withinLimit } from '../expression/template.ts';
import type { MapValue } from '../expression/values.ts';
import type { Graph } from '../format/graph.ts';
import { isObject, type Json, type JsonObject } from '../format/json.ts';
import { type Problem, problem } from '../format/problems.ts';
import { err, ok, type Result } from '../format/result.ts';
import type { Trigger } from '../format/triggers.ts';

/** The input of the run that an event starts, or undefined where the trigger's `when` turns the event down. */
export function mapEvent(
  graph: Graph,
  trigger: Trigger,
  event: MapValue,
  vars: JsonObject,
): Result<JsonObject | undefined, Problem> {
  const context = { scope: { event, vars }, budget: new Budget() };
  const result = attempt(() => {
    if (trigger.when !== undefined && !holds(trigger.when, context)) return undefined;
    const input =
      trigger.input === undefined ? declaredPart(graph, (event.body ?? {}) as Json) : render(trigger.input, context);
    return isObject(input)
      ? withinLimit(input, "The run's input")
      : fail(
          "A run's input must be an object.",
          "Give the trigger an `input` that maps the event to the pipeline's inputs.",
        );
  });
  return result instanceof Fault ? err(problem('MAPPING_FAILED', result.message, ...result.hints)) : ok(result);
}

/** A sender adds what it likes to a body, so keys that the pipeline does not declare are left out, not refused. */
function declaredPart({ input }: Graph, body: Json): Json {
  if (input === undefined || !isObject(body)) return body;
  return Object.fromEntries(
    input.filter(({ name }) => Object.hasOwn(body, name)).map(({ name }) => [name, body[name] as Json]),
  );
}
