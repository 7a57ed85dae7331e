import { Client, StreamableHTTPClientTransport } from '@modelcontextprotocol/client';
import { StdioClientTransport } from '@modelcontextprotocol/client/stdio';
import { onTestFinished } from 'vitest';
import { BIN, plainEnv } from './cli.js';

export const CURRENT = '2026-07-28';
export const REVISIONS = [CURRENT, '2025-11-25'];

/** With `onForm`, the client can show forms: it is given each one, and returns {action, content}. */
async function connect(transport, { revision = CURRENT, onForm }) {
  const client = new Client(
    { name: 'test', version: '1' },
    {
      capabilities: onForm ? { elicitation: { form: {} } } : {},
      ...(revision === CURRENT
        ? { versionNegotiation: { mode: { pin: CURRENT } } }
        : { supportedProtocolVersions: [revision] }),
    },
  );
  const forms = [];
  if (onForm) {
    client.setRequestHandler('elicitation/create', ({ params }) => {
      forms.push(params);
      return onForm(params);
    });
  }
  onTestFinished(() => client.close());
  await client.connect(transport);
  return {
    client,
    forms,
    tools: async () => (await client.listTools()).tools,
    /** Gives {isError, body}, where `body` is the run, the list or the problem. */
    async call(name, args = {}) {
      const { isError = false, structuredContent } = await client.callTool({ name, arguments: args });
      return { isError, body: structuredContent };
    },
  };
}

/** The official client on a server's `/mcp`, with a `token`, or under `dev` `as` a principal. Closed with the test. */
export function mcpAt(url, { token, as, ...options } = {}) {
  const headers = { ...(token && { authorization: `Bearer ${token}` }), ...(as && { 'holdpoint-as': as }) };
  return connect(new StreamableHTTPClientTransport(new URL('/mcp', url), { requestInit: { headers } }), options);
}

/** The official client on `holdpoint mcp`, started in a folder. */
export function mcpIn(cwd, { bin = BIN, args = [], env, ...options } = {}) {
  const command = { command: process.execPath, args: [bin, 'mcp', ...args], cwd, env: plainEnv(env), stderr: 'ignore' };
  return connect(new StdioClientTransport(command), options);
}
