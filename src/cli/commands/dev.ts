import { BUILT_INS } from '../../format/actions.ts';
import type { Graph } from '../../format/graph.ts';
import { isBlock } from '../../format/nodes/body.ts';
import { buildOf } from '../local/environment.ts';
import { LOOPBACK } from '../local/runtime.ts';
import { announce, serveUntilStopped } from '../local/server.ts';
import { watchProject } from '../local/watch.ts';
import { type CliCommand, commandLine, DEFAULT_PORT, type Folders, wholeNumber, withFolders } from '../options.ts';
import { loadProject } from '../project-folder.ts';

export const dev: CliCommand<Folders & { port?: number }> = {
  define: (program) =>
    withFolders(
      program.command('dev').description('Serve the project on loopback with no tokens, and reload it on save.'),
    ).option('--port <port>', `the port; 0 for any (default: ${DEFAULT_PORT} if it is free)`, wholeNumber(0, 65_535)),

  async run(_args, { port, ...folders }, output) {
    const nextBuild = watchProject(folders.dir, output);
    const build = buildOf(loadProject(folders.dir, output), folders.dir);
    const graphs = Object.values(build.project.pipelines);
    const starter = graphs.find(needsNothing) ?? graphs[0];
    const onReady = (url: string): void => {
      const pastes = starter
        ? [`curl -s -X POST ${url}/v1/pipelines/${starter.name}/runs`, commandLine(['run', starter.name], folders)]
        : [];
      const lines = starter ? ['Start a run from another terminal, with either of:'] : [];
      announce(output, build, url, [...lines, ...pastes.map((paste) => `  ${paste}`)]);
    };
    await serveUntilStopped({
      mode: 'dev',
      folders,
      host: LOOPBACK,
      ports: port === undefined ? [DEFAULT_PORT, 0] : [port],
      build,
      output,
      onReady,
      nextBuild,
    });
    return { kind: 'done', result: null, text: 'Stopped.' };
  },
};

/** Blocks count as needing something, since they may hold calls. */
function needsNothing({ nodes }: Graph): boolean {
  return Object.values(nodes).every((node) =>
    node.type === 'action' ? BUILT_INS[node.uses]?.calls === false : !isBlock(node),
  );
}
