import { eventually } from './http.js';
import { deploy, service } from './worker.js';

export const HOOK_SECRET = `whsec_${Buffer.from('a secret for signing notices').toString('base64')}`;
export const SIGNING = { HOLDPOINT_SECRET: 'signing-'.repeat(5) };

export const TEAM = `
secrets: [HOOK, SLACK]
roles: { finance: [read, start, reply, approve] }
principals: { ana: { roles: [finance] }, ben: { roles: [finance] } }
`;

/** A deployment whose channels, given as {name: keys}, post to `/<name>` on a receiver of its own. */
export async function notified(channels, pipelines, { respond, ...options } = {}) {
  const receiver = await service(respond);
  const notify = Object.entries(channels).map(([name, keys]) =>
    keys.includes('slack')
      ? `  ${name}: { url: "\${{ secrets.SLACK }}", ${keys} }`
      : `  ${name}: { type: webhook, secret: HOOK, url: "${receiver.url}/${name}", ${keys} }`,
  );
  const files = { 'holdpoint.yaml': `${TEAM}notify:\n${notify.join('\n')}`, ...pipelines };
  const worker = await deploy(files, {
    env: { ...SIGNING, HOOK: HOOK_SECRET, SLACK: `${receiver.url}/slack` },
    ...options,
  });
  const received = (name) => receiver.calls.filter(({ url }) => url === `/${name}`).map(({ text }) => JSON.parse(text));
  /** Waits for the channel's nth notice. */
  const notice = (name, nth = 1) => eventually(() => received(name)[nth - 1]);
  return { worker, receiver, files, received, notice };
}
