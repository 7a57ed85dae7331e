import type * as v from 'valibot';
import { BUILT_INS } from '../format/actions.ts';
import type { Field } from '../format/fields.ts';
import type { Invocation } from '../format/nodes/action.ts';
import { actionFile, codeDefinition } from '../format/own-action.ts';
import { lowerFields } from './fields.ts';
import { lowerInvocation, makesCall } from './invocation.ts';
import { Lowering, Sites } from './lowering.ts';
import { expressions } from './rules/expressions.ts';
import { schemas } from './rules/schemas.ts';
import { secrets } from './rules/secrets.ts';
import type { Declared } from './settings.ts';
import { readShape } from './shape.ts';
import type { Source } from './source.ts';

/** One of the team's own actions, as the nodes that use it take it into their graphs. */
export interface OwnAction extends Pick<Invocation, 'timeoutMs' | 'retry'> {
  readonly binding: NonNullable<Invocation['binding']>;
  readonly output: Field[] | undefined;
  readonly calls: boolean;
  readonly needsApproval: boolean;
}

/** By name. Undefined for one that is broken, which has been reported. */
export type OwnActions = ReadonlyMap<string, OwnAction | undefined>;

export function isActionPath(path: string): boolean {
  return path.startsWith('actions/');
}

export function actionName(path: string): string {
  return path.replace(/^actions\/|\.\w+$/g, '');
}

/** A TypeScript action's source is its definition as JSON. */
export function compileActions(
  files: readonly { path: string; file: string; source: Source }[],
  declared: Declared | undefined,
): OwnActions {
  const actions = new Map<string, OwnAction | undefined>();
  for (const { path, source } of files) {
    const name = actionName(path);
    const taken = Object.hasOwn(BUILT_INS, name) || actions.has(name);
    if (taken) {
      source.report(source.key([]), {
        code: 'duplicate-name',
        message: `there is an action \`${name}\` already`,
        hint: 'rename the file',
      });
    }
    const written = path.endsWith('.ts') ? readShape(source, codeDefinition) : readShape(source, actionFile);
    const action = written && lowerAction(written, source, declared);
    if (!taken) actions.set(name, source.hasErrors ? undefined : action);
  }
  return actions;
}

function lowerAction(
  written: v.InferOutput<typeof actionFile | typeof codeDefinition>,
  source: Source,
  declared: Declared | undefined,
): OwnAction {
  const sites = new Sites();
  const lowering = new Lowering(source, sites, [], 'action');
  const bound = 'uses' in written ? written.uses : undefined;
  const { timeoutMs, retry, with: input } = lowerInvocation([], { ...written, uses: bound }, lowering);
  const calls = bound === undefined || makesCall(bound, lowering);
  if (!calls) lowering.refuseIdle(['timeout', 'retry'], `\`${bound}\` makes no call`, 'remove it');
  for (const [index, name] of ('secrets' in written && written.secrets?.entries()) || []) {
    sites.secrets.push({ path: ['secrets', index], name });
  }

  const fields = new Lowering(source, sites, [], 'input');
  const binding = {
    input: written.input && lowerFields('input', written.input, fields),
    permissions: written.permissions ?? [],
    builtIn: bound === undefined ? undefined : { uses: bound, with: input },
  };
  const output = written.output && lowerFields('output', written.output, fields);
  const graph = { triggers: {}, start: '', nodes: {} };
  for (const rule of [expressions, secrets, schemas]) {
    rule({ source, sites, graph, base: [], nodeIds: new Set(), visible: new Map(), locals: [], declared });
  }
  return { binding, output, timeoutMs, retry, calls, needsApproval: written.needs_approval ?? false };
}
