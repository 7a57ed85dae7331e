import { setTimeout as sleep } from 'node:timers/promises';
import { apiAt } from '../support/http.js';

export const PEOPLE = ['ana', 'bob'];
export const NAP_MS = 100;
const RETRY_MS = 50;
const PATIENCE_MS = 120_000;

export const pipelineFor = (url) => `
input: { tag: string }
nodes:
  reserve:
    type: action
    uses: http
    with: { method: POST, url: "${url}/reserve", body: { tag: "\${{ input.tag }}" } }
    next: ask
  ask: { type: follow-up, prompt: Which word?, fields: { word: string }, next: nap }
  nap: { type: wait, for: ${NAP_MS}ms, next: review }
  review: { type: approval, prompt: Pay?, approvers: [staff], quorum: 2, next: pay }
  pay:
    type: action
    uses: http
    at_most_once: true
    approved_by: review
    with: { method: POST, url: "${url}/pay", body: { tag: "\${{ input.tag }}", word: "\${{ nodes.ask.word }}" } }
    next: done
  done: { type: end, output: "\${{ nodes.ask.word }}" }
`;

/** Clients that send each call until it is answered, as the protocol allows, and note every answer. */
export class Clients {
  /** `{tag, kind, by, requestId, values, status, code, run}`, with as much of the run as it must keep for good. */
  answers = [];
  repeats = 0;
  #victim;
  #random;

  constructor(victim, random) {
    this.#victim = victim;
    this.#random = random;
  }

  /** Takes one run after another through all its questions. */
  async work(name, isOver) {
    for (let count = 0; !isOver(); count++) await this.#cycle(`${name}-${count}`);
  }

  async send(by, method, path, body, headers) {
    for (const deadline = Date.now() + PATIENCE_MS; Date.now() < deadline; await sleep(RETRY_MS)) {
      const { url } = this.#victim;
      if (url === undefined) continue;
      // Node 20's `fetch` never settles if its connection closes at once.
      const over = new AbortController();
      const silence = sleep(15_000, undefined, { signal: over.signal });
      const sent = apiAt(url, { authorization: `Bearer ${by}` }).send(method, path, body, headers);
      const response = await Promise.race([sent, silence]).catch(() => undefined);
      over.abort();
      if (response && !['UNAVAILABLE', 'OVERLOADED'].includes(response.body.code)) return response;
      this.repeats++;
    }
    throw new Error(`${method} ${path} was never answered`);
  }

  async #cycle(tag) {
    const some = (chance) => (this.#random() < chance ? PEOPLE : PEOPLE.slice(0, 1));
    const start = () => this.#post({ tag, kind: 'start', by: 'ana' }, '/v1/pipelines/order/runs', { input: { tag } });
    const [run] = await Promise.all(some(0.25).map(start));
    const ask = run && (await this.#requestAt(tag, run.id, 'ask'));
    if (!ask) return;
    await Promise.all(some(0.5).map((by) => this.#reply(tag, ask, by, { word: `${by}-${tag}` })));
    const review = await this.#requestAt(tag, run.id, 'review');
    if (!review) return;
    const votes = { ana: 'approve', bob: this.#random() < 0.2 ? 'reject' : 'approve' };
    await Promise.all(PEOPLE.map((by) => this.#reply(tag, review, by, { choice: votes[by] })));
  }

  #reply(tag, { id, node }, by, values) {
    return this.#post({ tag, kind: node, by, requestId: id, values }, `/v1/requests/${id}/reply`, { values });
  }

  async #post(call, path, body) {
    const headers = call.kind === 'start' ? { 'idempotency-key': call.tag } : {};
    const wait = this.#random() < 0.5 ? 0 : 5;
    return this.#note(call, await this.send(call.by, 'POST', `${path}?wait=${wait}`, body, headers));
  }

  /** Undefined if the run does not come to it, which the reconciliation then finds. */
  async #requestAt(tag, id, node) {
    for (let [after, still] = [0, 0]; still < 3; ) {
      const run = this.#note(
        { tag, kind: 'read' },
        await this.send('ana', 'GET', `/v1/runs/${id}?after=${after}&wait=5`),
      );
      const request = run?.requests.find((each) => each.node === node);
      if (request || !run) return request;
      [after, still] = [run.seq, run.seq === after ? still + 1 : 0];
    }
  }

  #note(call, { status, body }) {
    const run = status < 300 ? body : undefined;
    this.answers.push({
      ...call,
      status,
      code: body.code,
      run: run && { id: run.id, seq: run.seq, hash: run.journalHash },
    });
    return run;
  }
}
