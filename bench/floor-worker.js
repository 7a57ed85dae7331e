// The floor: the benchmark's workloads written by hand on one Durable Object, with no engine, journal,
// validation or tokens. As in Holdpoint, the writes of one turn share a transaction.
import { DurableObject } from 'cloudflare:workers';

export class Floor extends DurableObject {
  #queue = [];
  #sql = this.ctx.storage.sql;

  constructor(ctx, env) {
    super(ctx, env);
    this.#sql.exec('CREATE TABLE IF NOT EXISTS runs (id INTEGER PRIMARY KEY, state TEXT)');
  }

  #commit(work) {
    return new Promise((resolve) => {
      if (this.#queue.push({ work, resolve }) > 1) return;
      setTimeout(() => {
        const jobs = this.#queue.splice(0);
        const results = this.ctx.storage.transactionSync(() => jobs.map((job) => job.work()));
        for (const [at, job] of jobs.entries()) job.resolve(results[at]);
      }, 0);
    });
  }

  #insert(state) {
    return this.#sql.exec('INSERT INTO runs (state) VALUES (?) RETURNING id', JSON.stringify(state)).one().id;
  }

  #update(id, state) {
    this.#sql.exec('UPDATE runs SET state = ? WHERE id = ?', JSON.stringify(state), id);
    return JSON.stringify(state);
  }

  async start(text) {
    const { n } = JSON.parse(text);
    const id = await this.#commit(() => this.#insert({ status: 'needs_input', steps: [n + 1, n + 2, n + 3] }));
    return JSON.stringify({ id, status: 'needs_input' });
  }

  reply(text) {
    const { id, more } = JSON.parse(text);
    return this.#commit(() => {
      const { steps } = JSON.parse(this.#sql.exec('SELECT state FROM runs WHERE id = ?', id).one().state);
      const n = steps[2] + more;
      return this.#update(id, { status: 'completed', steps: [...steps, n, n + 1], output: { n: n + 1 } });
    });
  }

  async chain(text) {
    const { steps, url } = JSON.parse(text);
    const id = await this.#commit(() => this.#insert({ status: 'running' }));
    let state;
    for (let n = 1; n <= steps; n++) {
      const output = await (await fetch(url, { method: 'POST', body: JSON.stringify({ n }) })).json();
      state = await this.#commit(() => this.#update(id, { status: n < steps ? 'running' : 'completed', output }));
    }
    return state;
  }
}

let objectId;

export default {
  async fetch(request, env) {
    objectId ??= env.FLOOR.idFromName('floor');
    const answer = await env.FLOOR.get(objectId)[new URL(request.url).pathname.slice(1)](await request.text());
    return new Response(answer, { headers: { 'content-type': 'application/json' } });
  },
};
