import { Fault } from '../expression/fault.ts';
import { renderText } from '../expression/template.ts';
import type { Call, Traces } from '../format/actions.ts';
import { LIMITS } from '../format/limits.ts';
import { BRANCH_PREFIX, type Sandbox, type TreeSnapshot } from '../format/sandbox.ts';
import { noteUsage } from './budget.ts';
import type { RunEvent } from './events.ts';
import { keepEvidence } from './evidence.ts';
import { where } from './frames.ts';
import { CELLS, type Inheritance, type Visit } from './state.ts';
import type { Step, Turn } from './turn.ts';

// The run holds the sandbox's snapshot, and a runner only a copy of it. So any runner can take the next job.

function sandboxOf(turn: Turn): Sandbox {
  const { head, world } = turn;
  if (head.hasSandbox) return turn.get(CELLS.sandbox) as Sandbox;
  if (world.graph.sandbox === undefined) {
    throw new Fault('NO_SANDBOX', 'The pipeline has no sandbox.', 'Give it `sandbox: { repository: NAME }`.');
  }
  const { repository, ref } = world.graph.sandbox;
  const context = { budget: turn.budget(), scope: { input: turn.get(CELLS.input([])) ?? {}, vars: world.vars } };
  const sandbox = { repository, ref: (ref && renderText(ref, context)) || null, branch: BRANCH_PREFIX + head.id };
  turn.set(CELLS.sandbox, sandbox);
  head.hasSandbox = true;
  return sandbox;
}

export function currentSnapshot(turn: Turn): TreeSnapshot | undefined {
  return turn.head.hasSandbox && turn.get(CELLS.sandbox)?.snapshot;
}

/** Addresses a call to a runner, which is to store the files among `expected` and the call's own artifacts. */
export function asJob(call: Call, turn: Turn, expected: readonly string[] = []): Call {
  const artifacts = ((call.with.artifacts ?? []) as readonly unknown[]).map(String);
  return {
    ...call,
    repository: sandboxOf(turn).repository,
    expects: [...new Set([...expected, ...artifacts])],
  };
}

export function noteWaiting({ turn, visit }: Step): undefined {
  visit.waitsFor = sandboxOf(turn).repository;
  turn.log({ type: 'job.waiting', ...where(visit), repository: visit.waitsFor });
  return undefined;
}

export function onJobEvent(turn: Turn, event: Extract<RunEvent, { type: 'claimed' | 'output' }>): undefined {
  const visit = turn.visit(event.visit);
  if (visit?.phase !== 'call' || visit.lease !== event.lease) return undefined;
  if (event.type === 'claimed') {
    visit.waitsFor = undefined;
    turn.wakeAt(visit, undefined);
    turn.set(CELLS.sandbox, { ...sandboxOf(turn), runner: event.runner });
    turn.log({ type: 'job.claimed', ...where(visit), runner: event.runner });
    return undefined;
  }
  const { offset } = event;
  const text = event.text.slice(
    Math.max(0, (visit.streamed ?? 0) - offset),
    Math.max(0, LIMITS.streamedChars - offset),
  );
  if (text === '') return undefined;
  visit.streamed = Math.min(offset + event.text.length, LIMITS.streamedChars);
  turn.log({
    type: 'job.output',
    ...where(visit),
    text,
    truncated: visit.streamed === LIMITS.streamedChars || undefined,
  });
  return undefined;
}

export function onWorkbench(
  turn: Turn,
  { entry, runner, traces }: Extract<RunEvent, { type: 'workbench' }>,
): undefined {
  turn.log(entry);
  if (runner !== undefined) turn.set(CELLS.sandbox, { ...sandboxOf(turn), runner });
  if (traces) noteTraces(turn, traces);
  return undefined;
}

/** Whatever a call's result, what it spent and left behind is recorded. */
export function noteTraces(turn: Turn, { usage, snapshot, evidence = [], restored }: Traces, visit?: Visit): void {
  const at = visit && where(visit);
  if (usage && visit) noteUsage(turn, visit, usage);
  if (restored) turn.log({ type: 'sandbox.restored', ...at });
  if (snapshot && snapshot.tree !== currentSnapshot(turn)?.tree) {
    turn.set(CELLS.sandbox, { ...sandboxOf(turn), snapshot });
    turn.log({ type: 'sandbox.changed', ...at, snapshot });
  }
  for (const piece of evidence) keepEvidence(turn, piece, visit);
}

/** A fork that takes over a visit takes its evidence, and the files as they then were, unless it has changed them itself. */
export function inheritTraces(turn: Turn, { evidence = [], snapshot }: Inheritance, visit: Visit): void {
  const isOwn = turn.head.hasSandbox && turn.get(CELLS.sandbox)?.runner !== undefined;
  noteTraces(turn, { evidence, snapshot: isOwn ? undefined : snapshot }, visit);
}
