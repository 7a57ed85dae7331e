import { type ConversionConfig, type JsonSchema, toJsonSchema } from '@valibot/to-json-schema';
import type * as v from 'valibot';
import { graph } from './graph.ts';
import { anySchema } from './json-schema.ts';
import { openApiDocument } from './openapi.ts';
import { actionFile } from './own-action.ts';
import { pipelineFile } from './pipeline.ts';
import { settingsFile } from './settings.ts';

const CONFIG: ConversionConfig = { target: 'draft-2020-12', ignoreActions: ['metadata', 'readonly'] };

/** Files may have `x-` keys wherever that is not a valid name. */
const allowAnchors: ConversionConfig['overrideSchema'] = ({ valibotSchema, jsonSchema }) => {
  const names = jsonSchema.propertyNames as JsonSchema | undefined;
  const refusesAnchors = names?.pattern !== undefined && !new RegExp(names.pattern).test('x-anchor');
  if (valibotSchema.type !== 'strict_object' && !refusesAnchors) return undefined;
  return {
    ...jsonSchema,
    patternProperties: { '^x-': true },
    ...(names && { propertyNames: { anyOf: [names, { pattern: '^x-' }] } }),
  };
};

function fileSchema(title: string, shape: v.GenericSchema, definitions?: ConversionConfig['definitions']): JsonSchema {
  return { title, ...toJsonSchema(shape, { ...CONFIG, definitions, overrideSchema: allowAnchors }) };
}

/** The contents of `schemas/`, by file name. */
export function publishedSchemas(): Record<string, object> {
  return {
    'openapi.json': openApiDocument(),
    'pipeline.schema.json': fileSchema('Holdpoint pipeline', pipelineFile, { schema: anySchema }),
    'action.schema.json': fileSchema('Holdpoint action', actionFile, { schema: anySchema }),
    'settings.schema.json': fileSchema('Holdpoint settings', settingsFile),
    'graph.schema.json': {
      title: 'Holdpoint graph',
      ...toJsonSchema(graph, { ...CONFIG, definitions: { schema: anySchema } }),
    },
  };
}
