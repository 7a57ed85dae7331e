import { existsSync, mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import * as v from 'valibot';
import type { RunDocument } from '../../format/documents.ts';
import { PLANNER, type PlanBody, plan as planShape } from '../../format/plans.ts';
import { plural } from '../../format/wording.ts';
import { estimateLines, omissionLine, reachLines } from '../../planning/describe.ts';
import { reachOf } from '../../planning/reach.ts';
import { connected } from '../connect.ts';
import { Conversation, type ConversationOptions } from '../conversation.ts';
import { CliFailure, USAGE } from '../failure.ts';
import { commandLine, type Target } from '../options.ts';
import { tokensLine } from '../output/describe-usage.ts';
import type { Done, Outcome, Output } from '../output/output.ts';
import { indent, oneLine } from '../output/text.ts';
import { loadProject } from '../project-folder.ts';
import { asRunHere, whole } from './confirmation.ts';
import { execute, moveOn } from './executing.ts';
import { placeInProject, requireFit, requireFolderPath, requireFree, writePlan } from './folder.ts';
import type { Intent } from './options.ts';

// The intent stays on this machine. If it were the run's, whoever started the run would choose where a later `reply` writes.
function intentFile({ state }: Target, runId: string): string {
  return join(state, 'plans', `${runId}.json`);
}

function savedIntent(options: Target, runId: string): Intent | undefined {
  const file = intentFile(options, runId);
  if (!existsSync(file)) return undefined;
  const intent = JSON.parse(readFileSync(file, 'utf8')) as Intent;
  return { ...intent, folder: relative('.', intent.folder) || '.' };
}

/** Why the pipeline of this name that commands would find is not the one in `folder`. */
function outOfReach({ dir, url }: Target, folder: string): string | undefined {
  if (placeInProject(dir, folder) === undefined)
    return `It is outside the project. To run it, move its files into ${dir}.`;
  return url ? 'The server does not have it until the project is deployed.' : undefined;
}

export async function draft(
  body: PlanBody,
  intent: Intent,
  options: ConversationOptions,
  output: Output,
): Promise<Outcome> {
  requireFolderPath(intent.folder, 'Give --output a folder.');
  if (body.name !== undefined) requireFree(body.name, intent, 'Choose another --name, or replace it with --force.');
  const outcome = await connected(
    options,
    output,
    async (client, link) => {
      // --yes is for the run of the plan, and would say yes to whatever a model asks.
      const conversation = new Conversation(client, link, output, { ...options, yes: undefined });
      const run = await conversation.send(async (sending) => {
        const started = await client.plan(body, sending);
        mkdirSync(join(options.state, 'plans'), { recursive: true });
        // The reply may be given from another working folder.
        writeFileSync(intentFile(options, started.id), JSON.stringify({ ...intent, folder: resolve(intent.folder) }));
        return started;
      });
      return conversation.carryOn(run);
    },
    'project',
  );
  return afterDrafting(outcome, options, output);
}

/** Goes on with a drafting run, or writes its plan if it has ended. `changes` are laid over what was first asked for. */
export async function resumeDraft(
  runId: string,
  changes: Partial<Intent>,
  options: ConversationOptions,
  output: Output,
): Promise<Outcome> {
  const outcome = await connected(options, output, async (client, link) => {
    const conversation = new Conversation(client, link, output, { ...options, yes: undefined });
    const run = await client.get(runId);
    if (run.pipeline !== PLANNER) {
      throw new CliFailure(
        USAGE,
        `${runId} is a run of ${run.pipeline}, and not a draft.`,
        'Use `holdpoint retry` or `holdpoint resume`.',
      );
    }
    await conversation.join(runId);
    return conversation.carryOn(await moveOn(conversation, client, run, output));
  });
  return afterDrafting(outcome, options, output, { folder: options.dir, ...savedIntent(options, runId), ...changes });
}

/** If a command has brought a draft to its end, does what was asked for when it began. Any other outcome is left as it is. */
export async function afterDrafting(
  outcome: Outcome,
  options: Target,
  output: Output,
  given?: Intent,
): Promise<Outcome> {
  if (outcome.kind !== 'run' || outcome.run.pipeline !== PLANNER) return outcome;
  const { run } = outcome;
  const again = commandLine(['plan', '--resume', run.id], options);
  if (run.error?.code === 'PIPELINE_ERROR') {
    const hints = ['Describe it more exactly, or draft with a more capable --model.'];
    return {
      ...outcome,
      run: { ...run, error: { code: 'DRAFT_FAILED', message: run.error.message, node: null, hints } },
      wayOn: [],
    };
  }
  if (run.status !== 'completed') return { ...outcome, wayOn: outcome.wayOn.map(() => again) };
  const intent = given ?? savedIntent(options, run.id);
  if (intent === undefined) {
    return {
      kind: 'done',
      result: run.output,
      run,
      text: 'The draft is ready. It was begun elsewhere, so nothing was written here.',
      nextSteps: [again],
    };
  }
  // What was asked for at first may no longer fit where the draft goes, and would run an older pipeline of its name.
  const execution = outOfReach(options, intent.folder) ? undefined : intent.execute;
  const { name, done } = deliver(run, { ...intent, execute: execution }, options, output, again);
  rmSync(intentFile(options, run.id), { force: true });
  if (intent.execute && !execution) output.notice(`${name} was not run, as it is not in the local project.`);
  if (execution === undefined) return done;
  output.progress(done.text, { plan: done.result });
  const { words, ...manner } = execution;
  // This command's --input held the description or the answers, and not the run's inputs.
  return execute(name, words, {}, { ...options, yes: undefined, input: undefined, ...manner }, output);
}

function listed(heading: string, items: readonly string[]): string[] {
  return items.length > 0 ? [heading, indent(items.map((each) => `- ${oneLine(each)}`).join('\n'))] : [];
}

function deliver(
  run: RunDocument,
  intent: Intent,
  options: Target,
  output: Output,
  again: string,
): { name: string; done: Done } {
  const parsed = v.safeParse(planShape, run.output);
  if (!parsed.success)
    throw new CliFailure(
      'UNEXPECTED_RESPONSE',
      "The run's output is not a plan.",
      'Use the same Holdpoint as the server.',
    );
  const plan = parsed.output;
  const { name, assumptions } = plan;
  const elsewhere = `${again} --output FOLDER`;
  requireFolderPath(intent.folder, `Write the draft elsewhere: ${elsewhere}`);
  requireFree(
    name,
    intent,
    `Replace it with: ${again} --force`,
    `Or write the draft outside the project: ${elsewhere}`,
  );
  const project = loadProject(options.dir, output, { warnings: false });
  requireFit(plan, options.dir, intent.folder, `Write the draft outside the project: ${elsewhere}`);
  const { files, graph, outline, untakenEdges, omissions, hasTriggers } = writePlan(plan, project, intent.folder);
  const reach = reachOf(graph, asRunHere(project, options.dir));
  const away = outOfReach(options, intent.folder);
  const untaken = untakenEdges.length > 0 ? `, though they leave ${plural(untakenEdges.length, 'edge')} untaken` : '';
  const text = [
    `Drafted ${name}. It compiles, and its tests pass${untaken}.`,
    indent(files.join('\n')),
    ...listed('The model assumed:', assumptions),
    ...listed('It kept these in order, or left them unchecked:', omissions.map(omissionLine)),
    ...estimateLines(outline.estimate, String),
    ...(intent.execute ? [] : reachLines(reach, whole)),
    ...(hasTriggers ? ['Its triggers are off. To turn them on, rename `x-triggers` to `triggers`.'] : []),
    ...(away ? [away] : []),
    ...(run.usage ? [tokensLine(run.usage)] : []),
  ].join('\n');
  const nextSteps = (away ? [] : ['--show', '--execute']).map((flag) => commandLine(['plan', flag, name], options));
  const result = { name, files, assumptions, omissions, untakenEdges, estimate: outline.estimate, reach };
  return { name, done: { kind: 'done', result, run, text, nextSteps } };
}
