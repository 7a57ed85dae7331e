import { createHash } from 'node:crypto';

export const BASE = 'b'.repeat(40);
export const sha256 = (bytes) => createHash('sha256').update(bytes).digest('hex');

/** What a runner gives as a command's output. */
export const ran = (changes = {}) => ({
  exit_code: 0,
  stdout: '',
  stderr: '',
  duration_ms: 1,
  tree: BASE,
  changed_files: [],
  diff: '',
  ...changes,
});

/** A runner that does only what the test says, over HTTP. */
export function scriptedRunner(worker, { as = 'bot', runner = 'one', process = 'first' } = {}) {
  const post = (path, body) => worker.as(as).send('POST', `/v1/runner/${path}`, body);
  const blob = (job, hash, init) =>
    fetch(`${worker.url}/v1/runner/jobs/${job.id}/blobs/${hash}`, {
      headers: { authorization: `Bearer ${as}` },
      ...init,
    });
  return {
    post,
    blob,
    async claim(seconds = 0) {
      for (const deadline = Date.now() + seconds * 1000; ; ) {
        const { status, body } = await post(`claim?wait=${seconds}`, { runner, process });
        if (status !== 200) throw new Error(body.detail);
        if (body.job !== null || Date.now() >= deadline) return body.job;
      }
    },
    beat: async (job, beat = {}) => (await post(`jobs/${job.id}/beat`, beat)).body,
    finish: async (job, result = { output: ran() }) => (await post(`jobs/${job.id}/result`, result)).body,
    /** Gives the piece of evidence for a result. */
    async upload(job, kind, body) {
      const hash = sha256(body);
      const response = await blob(job, hash, { method: 'PUT', body });
      if (!response.ok) throw new Error(await response.text());
      return { kind, name: kind, hash, bytes: Buffer.byteLength(body) };
    },
  };
}
