import { readFileSync } from 'node:fs';
import { DIAGNOSTIC_CODES, type Diagnostic } from '../../compiler/diagnostic.ts';
import { Source } from '../../compiler/reading/source.ts';
import { childOf, type Range, type Tree } from '../../compiler/reading/tree.ts';
import { manifest, packageFile } from '../installed.ts';
import { portablePath } from '../project/repository.ts';

type Position = Pick<Diagnostic, 'line' | 'column' | 'length'>;

/** A SARIF 2.1.0 log with what GitHub code scanning requires. Paths count from `root`. */
export function sarif(diagnostics: readonly Diagnostic[], root: string): string {
  const nodesByFile = new Map<string, NodePositions>();
  const results = diagnostics.map((diagnostic) => {
    const { code, severity, file, message, hint, path } = diagnostic;
    const uri = portablePath(root, file).split('/').map(encodeURIComponent).join('/');
    const locate = ({ line, column, length }: Position) => ({
      physicalLocation: {
        artifactLocation: { uri },
        region: { startLine: line, startColumn: column, endLine: line, endColumn: column + length },
      },
    });
    if (path && !nodesByFile.has(file)) nodesByFile.set(file, nodePositions(file));
    const steps = path?.map((step) => {
      const node = nodesByFile.get(file)?.get(/^\w*/.exec(step)?.[0] ?? '');
      return { location: { ...locate(node ?? diagnostic), message: plain(step) } };
    });
    return {
      ruleId: code,
      ruleIndex: DIAGNOSTIC_CODES.indexOf(code),
      level: severity,
      message: plain(`${message}\nhint: ${hint}`),
      locations: [locate(diagnostic)],
      codeFlows: steps?.length ? [{ threadFlows: [{ locations: steps }] }] : undefined,
    };
  });
  const driver = { name: 'Holdpoint', semanticVersion: manifest().version, rules: rules() };
  const log = {
    $schema: 'https://json.schemastore.org/sarif-2.1.0.json',
    version: '2.1.0',
    runs: [{ tool: { driver }, columnKind: 'utf16CodeUnits', results }],
  };
  return `${JSON.stringify(log, null, 2)}\n`;
}

/** In a SARIF message, `[text](target)` is a link and `{0}` a placeholder. */
function plain(text: string): { text: string } {
  return { text: text.replace(/\[([^[\]]*)\](?=\()/g, '\\[$1\\]').replace(/\{\d+\}/g, '{$&}') };
}

/** From the specification, which ships in the package and has a row for every code. */
function rules(): object[] {
  const page = readFileSync(packageFile('spec/diagnostics.md'), 'utf8');
  const rows = page.matchAll(/^\| \[`([a-z-]+)`\]\S* \| (.*) \|\r?$/gm);
  const meanings = new Map(Array.from(rows, ([, code, meaning]) => [code, meaning]));
  return DIAGNOSTIC_CODES.map((id) => {
    const text = (meanings.get(id) ?? id).replace(/\[([^\]]*)\]\([^)]*\)/g, '$1');
    return {
      id,
      shortDescription: { text: text.replace(/([.;:] |, (such )?as ).*/, '.') },
      fullDescription: { text },
      help: { text },
    };
  });
}

/** By id. Undefined for an id that two blocks share. */
type NodePositions = Map<string, Position | undefined>;

function nodePositions(file: string): NodePositions {
  const source = new Source({ file, path: file, bytes: readFileSync(file) });
  const positions: NodePositions = new Map();
  const positionOf = ({ start, end }: Range): Position => {
    const line = source.lineOf(start);
    return { line: line.number, column: start - line.start + 1, length: end - start };
  };
  const entriesOf = (tree: Tree | undefined) => (tree?.kind === 'map' ? tree.entries : []);
  const visit = (body: Tree | undefined): void => {
    for (const [id, { key, value }] of entriesOf(childOf(body, 'nodes'))) {
      positions.set(id, positions.has(id) ? undefined : positionOf(key));
      visit(value);
      for (const [, branch] of entriesOf(childOf(value, 'branches'))) visit(branch.value);
    }
  };
  visit(source.root);
  return positions;
}
