import { isDeepStrictEqual } from 'node:util';
import {
  type Document,
  isCollection,
  isMap,
  isNode,
  type Node,
  type ParsedNode,
  parseDocument,
  stringify,
  visit,
  type YAMLMap,
  type YAMLSeq,
} from 'yaml';

type Mapping = Record<string, unknown>;

const read = (text: string): Document => parseDocument(text, { merge: true });
const inline = (value: unknown): string =>
  stringify(value, { collectionStyle: 'flow', flowCollectionPadding: !Array.isArray(value), lineWidth: 0 }).trim();

/** Puts a value at `path`, or adds a list's items to the list that is there, and leaves every other line as it was. */
export function addTo(text: string, path: readonly string[], value: Mapping | [string]): string {
  const document = read(text);
  const expected = JSON.parse(JSON.stringify(document.toJS())) as Mapping;
  const owner = path
    .slice(0, -1)
    .reduce((map, key) => Object.assign(map, { [key]: map[key] ?? {} })[key] as Mapping, expected);
  const name = path.at(-1) as string;
  owner[name] = Array.isArray(value) ? [...((owner[name] ?? []) as unknown[]), ...value] : value;

  const spliced = splice(text, document, path, value);
  const reread = read(spliced);
  if (reread.errors.length === 0 && isDeepStrictEqual(reread.toJS(), expected)) return spliced;
  rewrite(document, path, expected);
  const rewritten = document.toString({ lineWidth: 0 });
  return text.includes('\r\n') ? rewritten.replaceAll('\n', '\r\n') : rewritten;
}

/** Aliases, merge keys and empty values have no place to splice at, so the value is written out in full. */
function rewrite(document: Document, path: readonly string[], expected: Mapping): void {
  const nodes = path.map((_, at) => document.getIn(path.slice(0, at + 1), true));
  const depth = nodes.findIndex((node) => !isMap(node));
  const old = nodes[depth];
  const changed = new Set(nodes);
  if (isNode(old)) visit(old, (_, inner) => void changed.add(inner));
  // Whoever shares a node that changes keeps what it held, or one principal's token would become another's.
  visit(document, {
    Alias(_, alias) {
      const source = alias.resolve(document);
      return source && changed.has(source) ? inPlaceOf(alias, document, source.toJS(document)) : undefined;
    },
  });
  const at = path.slice(0, depth + 1);
  const value = at.reduce((map, key) => map[key] as Mapping, expected);
  document.setIn(at, inPlaceOf(old, document, value));
}

function inPlaceOf(old: unknown, document: Document, value: unknown): Node {
  const node = document.createNode(value, { flow: true, aliasDuplicateObjects: false });
  return isNode(old) ? Object.assign(node, { comment: old.comment, commentBefore: old.commentBefore }) : node;
}

function splice(text: string, document: Document, path: readonly string[], added: Mapping | [string]): string {
  let depth = path.length;
  while (depth > 0 && !isCollection(document.getIn(path.slice(0, depth), true))) depth--;
  const collection = document.getIn(path.slice(0, depth), true) as YAMLMap.Parsed | YAMLSeq.Parsed;
  const [key, ...inner] = path.slice(depth);
  const value = inner.reduceRight<unknown>((nested, name) => ({ [name]: nested }), added);
  const item = JSON.stringify(Array.isArray(added) ? added[0] : added);
  const last = collection.items.at(-1);
  const lastNode = (last === undefined || isNode(last) ? last : (last.value ?? last.key)) as ParsedNode | undefined;
  const end = lastNode ? text.slice(0, lastNode.range[1]).trimEnd().length : collection.range[0] + 1;

  if (collection.flow) {
    const entry = key === undefined ? item : `${key}: ${inline(value)}`;
    return `${text.slice(0, end)}${lastNode ? ', ' : ''}${entry}${text.slice(end)}`;
  }
  const start = collection.range[0];
  const margin = ' '.repeat(text.slice(text.lastIndexOf('\n', start) + 1, start).replace('\uFEFF', '').length);
  const entry = key === undefined ? `- ${item}` : stringify({ [key]: value }, { lineWidth: 0 }).trimEnd();
  const lineEnd = end + (/^[^\r\n]*/.exec(text.slice(end))?.[0].length ?? 0);
  const newline = text.includes('\r\n') ? '\r\n' : '\n';
  return (
    text.slice(0, lineEnd) +
    entry
      .split('\n')
      .map((line) => newline + margin + line)
      .join('') +
    text.slice(lineEnd)
  );
}
