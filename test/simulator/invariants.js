import { hasEnded } from '../../src/format/api/documents.ts';
import { SIGNERS } from './edition.js';
import { beside, readLabel } from './label.js';

// Each invariant is given one run's history, and yields what contradicts it. The evidence is what its client was told
// (`ids`, `views`, `requests`, `operations`) and what the outside saw (`calls`). The run as it is read at the end
// (`run`, `events`) is held against those, and is never the only witness for the defence.

/** What a pipeline may end with when Holdpoint itself is not at fault. */
const FAIR_ERRORS = /^(HTTP_ERROR|NETWORK_ERROR|TIMEOUT|OUTCOME_UNKNOWN|REJECTED|CANCELLED|PIPELINE_ERROR)$/;

const acknowledged = ({ replies }) => replies.filter(({ isAcknowledged }) => isAcknowledged);
const saidBy = ({ values }) => String(Object.values(values)[0]);
const isRecordOf = (reply, id) => (event) =>
  event.type === 'request.replied' &&
  event.requestId === id &&
  event.by === reply.by &&
  Object.entries(reply.values).every(([name, value]) => event.values[name] === value);

/** It is acknowledged, and changes nothing. */
function isSecondApproval(reply, asked) {
  return saidBy(reply) === 'approve' && acknowledged(asked).find(({ by }) => by === reply.by) !== reply;
}

function labelOf({ inputType, message, show }) {
  if (inputType === 'input' || inputType === 'recovery') return undefined;
  return readLabel(inputType === 'goal-check' ? show : message);
}

/** A retry asks anew, so a place may have several. */
function askedAt({ requests }, place) {
  return [...requests.values()].filter(({ request }) => labelOf(request)?.place === place);
}

function retriesOf({ operations }) {
  return operations.filter(({ type, acknowledgedAt }) => type === 'retry' && acknowledgedAt);
}

function* finishes({ run }) {
  if (run && !hasEnded(run.status)) yield `it is still ${run.status}, at ${JSON.stringify(run.active)}`;
  if (run?.error && !FAIR_ERRORS.test(run.error.code)) yield `it failed with ${JSON.stringify(run.error)}`;
}

function* nothingLost(history) {
  const { ids, run, views, hashes, requests, operations, events, calls, factsOf } = history;
  if (ids.size > 0 && !ids.has(run?.id)) yield `the start of ${[...ids]} was acknowledged, and there is no such run`;
  if (run === undefined) return;
  for (const { seq, journalHash } of views.map((view) => view.run).filter(({ id }) => id === run.id)) {
    if (hashes.get(seq) !== journalHash) yield `a client saw a state at event ${seq} that the run no longer has`;
  }
  if (
    operations.some(({ type, acknowledgedAt }) => type === 'cancel' && acknowledgedAt) &&
    run.status !== 'cancelled'
  ) {
    yield `a cancel was acknowledged, and it is ${run.status}`;
  }
  for (const [id, asked] of requests) {
    const taken = acknowledged(asked);
    for (const reply of taken.filter((each) => !isSecondApproval(each, asked))) {
      if (!events.some(isRecordOf(reply, id))) yield `${reply.by}'s reply to ${id} was acknowledged, and is not there`;
    }
    const label = labelOf(asked.request);
    const { echo } = (label && factsOf(label)) ?? {};
    const wasCutShort = run.status !== 'completed' || label?.path.some((node) => factsOf(label, node).cutsShort);
    // A crash may keep an `at_most_once` call from ever leaving.
    if (!echo || factsOf(label, echo).atMostOnce || wasCutShort || !taken.some(({ settles }) => settles)) continue;
    if (!calls.some(({ place }) => place === beside(label.place, echo))) yield `the answer to ${id} led to no call`;
  }
}

function* nothingTwice(history) {
  const { ids, listed, refusal, requests, events, calls, factsOf } = history;
  if (ids.size > 1 || listed.length > 1) yield `one start made ${listed.map(({ id }) => id)}`;
  if (ids.size === 0 && refusal && listed.length > 0) yield `the start was refused with ${refusal}, and made a run`;
  for (const [id, asked] of requests) {
    if (acknowledged(asked).filter(({ settles }) => settles).length > 1) yield `two replies settled ${id}`;
    for (const reply of asked.replies) {
      if (events.filter(isRecordOf(reply, id)).length > 1) yield `${reply.by}'s reply to ${id} applied twice`;
      if (reply.isAcknowledged && !isSecondApproval(reply, asked) && reply.answers.some(({ problem }) => problem)) {
        yield `${reply.by}'s reply to ${id} was both taken and refused`;
      }
    }
  }
  for (const event of events.filter(({ type }) => type === 'request.replied')) {
    const { requestId: id } = event;
    const { replies = [] } = requests.get(id) ?? {};
    if (!replies.some((reply) => reply.isAcknowledged !== false && isRecordOf(reply, id)(event))) {
      yield `${id} took ${JSON.stringify(event.values)}, which was refused or sent to another request`;
    }
  }
  for (const call of calls.filter((each) => factsOf(each).echoes && !each.place.endsWith('+undo'))) {
    const replies = askedAt(history, beside(call.place, factsOf(call).echoes)).flatMap(acknowledged);
    if (!replies.some((reply) => reply.settles && saidBy(reply) === call.quote)) {
      yield `${call.place} went on with ${call.quote}, which is not the answer that was acknowledged`;
    }
  }
  const retried = events.filter(({ type }) => type === 'run.retried').length;
  if (retried > history.operations.filter(({ type }) => type === 'retry').length) yield 'a retry applied twice';
}

function* noActionAgain(history) {
  const { calls, requests, events, factsOf } = history;
  // An action has finished, at the latest, when something quotes its receipt.
  const quotes = [
    ...calls.map(({ quote, seenAt }) => ({ quote, at: seenAt })),
    ...[...requests.values()].map(({ request }) => ({ ...labelOf(request), at: Date.parse(request.openedAt) })),
    ...events
      .filter(({ type, outcome }) => type === 'node.finished' && outcome === 'done')
      .map(({ output, at }) => ({ quote: output?.receipt ?? output?.stdout, at })),
  ];
  for (const { quote, at } of quotes) {
    const { place } = calls.find(({ receipt }) => receipt === quote) ?? {};
    if (calls.some((call) => call.place === place && call.at > at)) yield `${place} was called after it had finished`;
  }
  for (const place of new Set(calls.map((call) => call.place))) {
    const effects = calls.filter((call) => call.place === place && call.tookEffect);
    if (effects.length < 2) continue;
    const [first] = effects;
    if (effects.some(({ key }) => key !== first.key)) yield `${place} took effect under two idempotency keys`;
    const allowed = [...requests.values()]
      .filter(({ request }) => request.inputType === 'recovery' && request.node === first.path.at(-1))
      .flatMap(acknowledged)
      .filter((reply) => saidBy(reply) === 'retry');
    const isGuarded = factsOf(first).atMostOnce && !place.endsWith('+undo');
    if (isGuarded && effects.length > 1 + allowed.length + retriesOf(history).length) {
      yield `${place} is at_most_once, and took effect ${effects.length} times`;
    }
  }
}

function* gatesHold(history) {
  const { calls, factsOf } = history;
  for (const call of calls.filter((each) => factsOf(each).gate)) {
    const { gate, quorum } = factsOf(call);
    const isApproved = (asked) => {
      const votes = acknowledged(asked).filter(({ by, at }) => by in SIGNERS && at <= call.at);
      const roles = [...new Set(votes.map(({ by }) => by))].map((by) => SIGNERS[by]);
      if (votes.some((vote) => saidBy(vote) !== 'approve')) return false;
      return typeof quorum === 'number' ? roles.length >= quorum : Object.keys(quorum).every((r) => roles.includes(r));
    };
    if (!askedAt(history, beside(call.place, gate)).some(isApproved)) yield `${call.place} was called unapproved`;
  }
}

function* endsAreFinal(history) {
  const { run, views, calls, inbox } = history;
  if (run === undefined) return;
  const retriedAt = retriesOf(history).at(-1)?.acknowledgedAt ?? 0;
  for (const { run: seen, sentAt } of views.filter((view) => view.run.id === run.id && hasEnded(view.run.status))) {
    if (seen.status === 'failed' && sentAt < retriedAt) continue;
    if (JSON.stringify(seen) !== JSON.stringify(run)) {
      yield `it was seen ${seen.status} at event ${seen.seq}, and is now ${run.status} at ${run.seq}`;
    }
  }
  if (!hasEnded(run.status)) return;
  for (const { place, at } of calls) if (at > Date.parse(run.updatedAt)) yield `${place} was called after the end`;
  if (inbox.some(({ runId }) => runId === run.id)) yield 'it has ended, and a request is still open';
}

function* staysPinned({ run, calls, edition }) {
  for (const call of run ? calls : []) {
    if (call.edition !== edition) yield `it began under edition ${edition}, and ${call.place} is of ${call.edition}`;
  }
}

function* undoesAll({ run, calls, factsOf }) {
  if (run === undefined || !hasEnded(run.status)) return;
  for (const call of calls.filter(
    (each) => each.tookEffect && factsOf(each).hasUndo && !each.place.endsWith('+undo'),
  )) {
    const isUndone = calls.some(({ place }) => place === `${call.place}+undo`);
    if (isUndone === (run.status === 'completed'))
      yield `it is ${run.status}, and ${call.place} is wrongly ${isUndone ? 'undone' : 'left'}`;
  }
}

function* limitsHold(history, all) {
  const { run, calls, limit } = history;
  if (limit === undefined || calls.length === 0) return;
  const { at, seenAt } = calls[0];
  // A run that was retried gave up its place in between.
  const others = all.filter(
    (other) =>
      other !== history &&
      other.run?.version === run.version &&
      retriesOf(other).length === 0 &&
      other.calls.some((call) => call.seenAt < at) &&
      other.calls.some((call) => call.at > seenAt),
  );
  if (others.length >= limit) yield `it went beside ${others.map(({ tag }) => tag)}, over a limit of ${limit}`;
}

export const INVARIANTS = {
  finishes,
  'nothing lost': nothingLost,
  'nothing twice': nothingTwice,
  'no action again': noActionAgain,
  'gates hold': gatesHold,
  'ends are final': endsAreFinal,
  'stays pinned': staysPinned,
  'undoes all': undoesAll,
  'limits hold': limitsHold,
};
