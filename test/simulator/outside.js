import { timedOut } from '../../src/format/actions.ts';
import { readLabel } from './label.js';

const failure = (code, retryable, status) => ({
  ok: false,
  retryable,
  failure: { code, message: 'It went wrong.', hints: [], status },
});

/** The services and the model that runs call. It writes down every call, and trusts nothing but the label. */
export class Outside {
  calls = [];
  #world;

  constructor(world) {
    this.#world = world;
  }

  /** The partition decided on it between `at` and `seenAt`. Every call gets a receipt of its own, a repeat too. */
  note(label, { key, at, kind }) {
    const receipt = `receipt-${this.calls.length}`;
    const call = { ...readLabel(label), key, at, seenAt: this.#world.clock.now, receipt, tookEffect: true };
    this.calls.push(call);
    this.#world.count(call.place.endsWith('+undo') ? 'undo' : kind);
    this.#world.trace?.(`outside ${kind} "${label}" key ${key}: ${call.receipt}`);
    return call;
  }

  perform(call, cancelled, at) {
    const { clock, faults, random } = this.#world;
    const timeout = { ok: false, retryable: true, failure: timedOut(call) };
    if (cancelled.aborted) return Promise.resolve(timeout);
    const { messages, body } = call.with;
    const label = messages ? turnLabel(messages) : body;
    const noted = this.note(label, { key: call.idempotencyKey, at, kind: messages ? 'model turn' : 'http call' });
    let result = messages ? this.#turn(noted) : { ok: true, output: { receipt: noted.receipt } };
    if (faults.strikes('service is busy')) result = failure('HTTP_ERROR', true, 503);
    else if (faults.strikes('service refuses')) result = failure('HTTP_ERROR', false, 400);
    noted.tookEffect = result.ok;
    if (result.ok && faults.strikes('service drops the connection')) result = failure('NETWORK_ERROR', true);
    const takesMs =
      result.ok && faults.strikes('service hangs') ? Infinity : random.below(random.pick([5, 200, 1_900]));
    return new Promise((resolve) => {
      clock.after(Math.min(takesMs, call.timeoutMs), () => resolve(takesMs < call.timeoutMs ? result : timeout));
      cancelled.onabort = () => resolve(timeout);
    });
  }

  #turn({ tag, edition, place, receipt }) {
    const { random } = this.#world;
    const tools = [
      { name: 'http', input: { url: 'https://service.example/', body: `${tag} ${edition} ${place}+tool` } },
      { name: 'ask_user', input: { question: `${tag} ${edition} ${place}+ask` } },
    ];
    const toolCalls = place.endsWith('+1') && random.chance(0.5) ? [{ id: receipt, ...random.pick(tools) }] : [];
    const reply = { text: toolCalls.length > 0 ? '' : JSON.stringify({ receipt }), toolCalls };
    return { ok: true, output: null, reply, usage: { input: 10, cachedInput: 0, output: 5, cost: null } };
  }
}

/** Each turn of a conversation is a place of its own. */
function turnLabel(messages) {
  const { tag, edition, place, quote = '' } = readLabel(messages[0].text);
  return `${tag} ${edition} ${place}+${messages.length} ${quote}`;
}
