import { randomUUID } from 'node:crypto';
import { readFileSync } from 'node:fs';
import { createInterface } from 'node:readline';
import { PassThrough, Writable } from 'node:stream';
import type { CallToolResult, ListToolsResult, ServerContext } from '@modelcontextprotocol/server';
import { HoldpointError } from '../../client/error.ts';
import { parseJson } from '../../format/parse-json.ts';
import { packageFile } from '../bundle.ts';
import { connected } from '../connect.ts';
import { CliFailure } from '../failure.ts';
import { type Round, withLegacyForms } from '../legacy-forms.ts';
import type { Needs } from '../local/link.ts';
import { type CliCommand, type Target, withTarget } from '../options.ts';

/** The tools are those of `/mcp`. This adds stdio, and forms for 2025 clients, which need a lasting connection. */
export const mcp: CliCommand<Target> = {
  define: (program) => withTarget(program.command('mcp').description('Serve the pipelines as MCP tools over stdio.')),

  async run(_args, target, output) {
    const [stdout, stdin] = [takeStdout(), exactStdin()];
    // The build keeps the SDK in a file of its own, which no other command loads.
    const { CLIENT_CAPABILITIES_META_KEY, ProtocolError, Server } = await import('@modelcontextprotocol/server');
    // biome-ignore lint/style/noRestrictedImports: the pattern for our own server/ also matches this package
    const { StdioServerTransport, serveStdio } = await import('@modelcontextprotocol/server/stdio');
    const { name, version } = JSON.parse(readFileSync(packageFile('package.json'), 'utf8'));
    const inFlight = new Set<Promise<unknown>>();

    // Each call connects anew, so an idle server holds no lock and no process, and sees every saved change.
    const forward = async <T>(method: string, params: object, options: Forwarding): Promise<T> => {
      const { context, needs, capabilities = {} } = options;
      const sending = { capabilities, idempotencyKey: randomUUID(), signal: context.mcpReq.signal };
      const call = connected(target, output, (client) => client.mcp(method, params, sending), needs);
      inFlight.add(call);
      const { result, error } = await call.finally(() => inFlight.delete(call));
      if (error !== undefined) throw new ProtocolError(error.code, error.message);
      return result as T;
    };

    const build = (): InstanceType<typeof Server> => {
      const server = new Server({ name, version }, { capabilities: { tools: {} } });
      server.setRequestHandler('tools/list', (_request, context) =>
        forward<ListToolsResult>('tools/list', {}, { context, needs: 'runs' }).catch((error) => {
          const { detail, hints } = problemOf(error);
          throw new Error([detail, ...hints].join(' '));
        }),
      );
      server.setRequestHandler('tools/call', ({ params }, context) => {
        const { inputResponses, envelope } = context.mcpReq;
        const requestState = context.mcpReq.requestState();
        const declared = (envelope as Record<string, object> | undefined)?.[CLIENT_CAPABILITIES_META_KEY];
        const capabilities = declared ?? server.getClientCapabilities();
        const call = (round: Round): Promise<CallToolResult> => {
          const starts = params.name.startsWith('start_') && round.requestState === undefined;
          return forward<CallToolResult>(
            'tools/call',
            { name: params.name, arguments: params.arguments, ...round },
            { context, needs: starts ? 'project' : 'runs', capabilities },
          ).catch(toolError);
        };
        return declared === undefined ? withLegacyForms(context, call) : call({ inputResponses, requestState });
      });
      return server;
    };

    const transport = new StdioServerTransport(stdin, stdout);
    const served = serveStdio(build, { transport, onerror: ({ message }) => output.notice(message) });
    // The transport also closes by itself, when its client stops reading or sends too much.
    await new Promise<void>((resolve) => {
      const { onclose } = transport;
      transport.onclose = () => resolve(onclose?.());
    });
    process.stdin.destroy();
    await served.close();
    await Promise.allSettled(inFlight);
    return { kind: 'done', result: null, text: '' };
  },
};

interface Forwarding {
  readonly context: ServerContext;
  readonly needs: Needs;
  readonly capabilities?: object;
}

/** Gives the protocol the only way to standard output. Whatever else is printed goes to standard error. */
function takeStdout(): Writable {
  const write = process.stdout.write.bind(process.stdout);
  process.stdout.write = process.stderr.write.bind(process.stderr);
  return new Writable({ write: (chunk, _encoding, done) => void write(chunk, done) });
}

/** The SDK's own parsing would round an integer that a double cannot hold. */
function exactStdin(): PassThrough {
  const messages = new PassThrough();
  createInterface({ input: process.stdin })
    .on('line', (line) => {
      const parsed = parseJson(line);
      messages.write(`${parsed.ok ? JSON.stringify(parsed.value) : line}\n`);
    })
    .on('close', () => messages.end());
  return messages;
}

function problemOf(error: unknown): { code: string; detail: string; hints: readonly string[] } {
  if (error instanceof HoldpointError) return error.problem;
  if (error instanceof CliFailure) return { code: error.code, detail: error.message, hints: error.hints };
  throw error;
}

function toolError(error: unknown): CallToolResult {
  const problem = problemOf(error);
  return { isError: true, content: [{ type: 'text', text: JSON.stringify(problem) }], structuredContent: problem };
}
