import * as v from 'valibot';
import { GRAPH_FORMAT, type Graph, graph as graphSchema } from '../format/graph.ts';
import { hashJson } from '../format/hash.ts';
import { mapValues } from '../format/json.ts';
import { pipelineName } from '../format/keys.ts';
import { LIMITS } from '../format/limits.ts';
import { pipelineFile } from '../format/pipeline.ts';
import { lowerFields } from './fields.ts';
import { Lowering, Sites } from './lowering.ts';
import { lowerNode } from './nodes/index.ts';
import { RULES } from './rules/index.ts';
import type { Declared } from './settings.ts';
import { readShape } from './shape.ts';
import type { Source } from './source.ts';
import { lowerTrigger } from './triggers.ts';

/** Leaves its findings in `source`, and gives a graph only if none of them is an error. */
export function compilePipeline(source: Source, fileName: string, declared: Declared | undefined): Graph | undefined {
  const written = source.tree(['nodes']);
  const ids = written?.kind === 'map' ? [...written.entries.keys()].filter((id) => !id.startsWith('x-')) : [];
  if (ids.length > LIMITS.nodes) {
    source.report(source.key(['nodes']), {
      code: 'over-limit',
      message: `a pipeline has at most ${LIMITS.nodes} nodes, and this has ${ids.length}`,
      hint: 'split it into several pipelines',
    });
    return undefined;
  }
  const pipeline = readShape(source, pipelineFile);
  if (pipeline === undefined) return undefined;
  if (source.tree(['name']) === undefined && !v.is(pipelineName, fileName)) {
    source.report(source.key(['holdpoint']), {
      code: 'invalid-name',
      message: `the file's name, \`${fileName}\`, cannot be a pipeline's`,
      hint: 'add a `name`: a letter, then letters, digits, _ and -',
    });
  }
  if (ids.length === 0 && source.diagnostics.length === 0) {
    source.report(source.key(['nodes']), {
      code: 'invalid-value',
      message: '`nodes` is empty',
      hint: 'give it at least one entry',
    });
  }

  const sites = new Sites();
  const graph: Omit<Graph, 'version'> = {
    format: GRAPH_FORMAT,
    name: pipeline.name ?? fileName,
    description: pipeline.description,
    input: pipeline.input && lowerFields('input', pipeline.input, new Lowering(source, sites, [], 'input')),
    triggers: mapValues(pipeline.triggers ?? {}, (trigger, name) =>
      lowerTrigger(trigger, new Lowering(source, sites, ['triggers', name], 'trigger')),
    ),
    start: pipeline.start ?? ids[0] ?? '',
    nodes: mapValues(pipeline.nodes, (node, id) => lowerNode(node, new Lowering(source, sites, ['nodes', id], 'node'))),
  };
  const subject = { source, sites, graph, nodeIds: new Set(ids), declared };
  for (const rule of RULES) rule(subject);
  if (source.hasErrors) return undefined;

  // Through JSON, so that the graph in memory is exactly the one that is stored.
  const compiled = JSON.parse(JSON.stringify({ ...graph, version: hashJson(graph) })) as Graph;
  v.assert(graphSchema, compiled);
  return compiled;
}
