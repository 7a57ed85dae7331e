import { Budget } from '../../expression/budget.ts';
import { attempt, Fault } from '../../expression/fault.ts';
import { compilePattern } from '../../expression/pattern.ts';
import { isTemplate } from '../../expression/template.ts';
import { resolveRef, validate } from '../../expression/validate.ts';
import type { Path } from '../../format/json.ts';
import { mapSubschemas, type Schema, type SchemaObject } from '../../format/json-schema.ts';
import type { Rule } from './rule.ts';

type Report = (path: Path, message: string, hint: string) => void;

const BOUNDS = [
  ['minimum', 'maximum'],
  ['minLength', 'maxLength'],
  ['minItems', 'maxItems'],
  ['minProperties', 'maxProperties'],
] as const;

/** What the shape of a schema cannot show: patterns, references, and a default that the schema itself refuses. */
export const schemas: Rule = ({ source, sites }) => {
  for (const { path, schema } of sites.schemas) {
    const before = source.diagnostics.length;
    const report: Report = (inner, message, hint) =>
      source.report(source.value([...path, ...inner]), { code: 'invalid-schema', message, hint });
    checkPart(schema, schema, [], report);
    const fallback = schema.default;
    if (source.diagnostics.length > before || fallback === undefined || isTemplate(JSON.stringify(fallback))) continue;
    const result = attempt(() => validate(fallback, schema, new Budget())[0]);
    if (result)
      report(
        ['default'],
        `the default ${result instanceof Fault ? 'cannot be checked' : result.message}`,
        'make it fit the rest of the schema',
      );
  }
};

function checkPart(schema: Schema, root: SchemaObject, path: Path, report: Report): Schema {
  if (typeof schema === 'boolean') return schema;
  const patterns = Object.keys(schema.patternProperties ?? {}).map(
    (pattern) => [pattern, ['patternProperties', pattern]] as const,
  );
  for (const [pattern, at] of schema.pattern === undefined
    ? patterns
    : [...patterns, [schema.pattern, ['pattern']] as const]) {
    const compiled = attempt(() => compilePattern(pattern, new Budget()));
    if (compiled instanceof Fault) report([...path, ...at], compiled.message, compiled.hints.join(' '));
  }
  if (schema.$ref !== undefined && resolveRef(root, schema.$ref) === undefined) {
    report(
      [...path, '$ref'],
      `\`${schema.$ref}\` refers to nothing in this field`,
      "a `$ref` is `#` or `#/$defs/NAME`, with `$defs` at the field's top; share schemas with YAML anchors",
    );
  }
  for (const keyword of ['enum', 'const', 'pattern'] as const) {
    if (isTemplate(JSON.stringify(schema[keyword])))
      report(
        [...path, keyword],
        `\`${keyword}\` cannot hold an expression`,
        "only a field's `default`, `title` and `description` are templates",
      );
  }
  for (const [low, high] of BOUNDS) {
    if ((schema[low] ?? -Infinity) > (schema[high] ?? Infinity))
      report([...path, low], `no value fits: \`${low}\` is above \`${high}\``, 'swap them');
  }
  return mapSubschemas(schema, (child, inner) => checkPart(child, root, [...path, ...inner], report));
}
