import { reconcile } from './reconcile.js';

/** Each changes the evidence of one completed run as a fault of Holdpoint's would have. */
const FORGERIES = {
  'a lost run': ({ runs }) => runs.pop(),
  'a second run for a key': ({ runs }) => runs.push({ ...runs[0], id: 'run_other' }),
  'a run that never ends': ({ runs }) => Object.assign(runs[0], { status: 'running' }),
  'an altered journal': ({ runs }) => Object.assign(runs[0].records[0], { at: new Date(0).toISOString() }),
  'a state that was seen and rolled back': ({ answers }) => Object.assign(answers[0].run, { hash: 'other' }),
  'an acknowledged reply that was lost': ({ answers }) =>
    answers.push({ ...answers.find(({ kind, status }) => kind === 'ask' && status === 200), by: 'eve' }),
  'a refused reply that was applied': ({ answers }) =>
    Object.assign(
      answers.find(({ kind }) => kind === 'review'),
      { status: 409, code: 'REQUEST_CLOSED' },
    ),
  'a 500': ({ answers }) => answers.push({ tag: answers[0].tag, status: 500, code: 'INTERNAL_ERROR' }),
  'a second payment': ({ calls }) => calls.push(calls.at(-1)),
  'a payment that never arrived': ({ calls }) => calls.pop(),
  'a repeat under another key': ({ calls }) => calls.push({ ...calls[0], key: 'other' }),
};

/** The forgeries, and those of them that the reconciliation does not notice. */
export function tryForgeries({ answers, runs, calls, kills }) {
  const run = runs.find(({ status }) => status === 'completed');
  const isOwn = ({ tag }) => tag === run.input.tag;
  const missed = Object.keys(FORGERIES).filter((name) => {
    const evidence = structuredClone({
      answers: answers.filter(isOwn),
      runs: [run],
      calls: calls.filter(isOwn),
      kills,
    });
    FORGERIES[name](evidence);
    return reconcile(evidence).length === 0;
  });
  return { tried: Object.keys(FORGERIES).length, missed };
}
