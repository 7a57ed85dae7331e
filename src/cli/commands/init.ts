import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join } from 'node:path';
import { isObject } from '../../format/json.ts';
import { COMPATIBILITY_DATE } from '../../format/local.ts';
import { parseJson } from '../../format/parse-json.ts';
import { shellWords } from '../../format/shell.ts';
import { packageFile } from '../bundle.ts';
import { CliFailure } from '../failure.ts';
import { type CliCommand, commandLine, DEFAULT_STATE, invocation, withDir } from '../options.ts';

/** Later lines of Wrangler need this Node, and bring a workerd that is new enough. */
const NODE_OF_CURRENT_WRANGLER = 22;

const SETTINGS = `holdpoint: 1

roles:
  maintainer: [read, start, reply, approve, operate]

# Locally the caller is \`dev\`, one person who holds every role. You need principals for \`--as NAME\`,
# a quorum of two or more, \`self_approval: false\`, \`serve\` and Cloudflare. Add one with:
#   holdpoint token NAME --role maintainer
`;

function wranglerConfig(dir: string): string {
  const name =
    basename(process.cwd())
      .toLowerCase()
      .replace(/[^a-z0-9]+/g, '-')
      .slice(0, 50)
      .replace(/^-|-$/g, '') || 'holdpoint';
  return `name = "${name}"
main = "${DEFAULT_STATE}/build/index.js"
compatibility_date = "${COMPATIBILITY_DATE}"

[build]
command = ${JSON.stringify(shellWords(['npx', 'holdpoint', 'build', ...invocation({ dir }).flags]))}
watch_dir = ${JSON.stringify(dir)}

[[durable_objects.bindings]]
name = "PARTITIONS"
class_name = "Partition"

[[migrations]]
tag = "v1"
new_sqlite_classes = ["Partition"]

# Lets the partitions pick up new schedules after a deploy.
[triggers]
crons = ["* * * * *"]
`;
}

export const init: CliCommand<{ dir: string }> = {
  define: (program) =>
    withDir(program.command('init').description('Make a project with a starter pipeline. Files that exist are kept.')),

  async run(_args, { dir }) {
    const files = [
      { path: join(dir, 'holdpoint.yaml'), text: SETTINGS, instead: [join(dir, 'holdpoint.yml')] },
      {
        path: join(dir, 'hello.yaml'),
        text: readFileSync(packageFile('workflows/hello.yaml'), 'utf8'),
        instead: [join(dir, 'hello.yml')],
      },
      { path: 'wrangler.toml', text: wranglerConfig(dir), instead: ['wrangler.json', 'wrangler.jsonc'] },
    ];
    const [created, kept]: [string[], string[]] = [[], []];
    for (const { path, text, instead } of files) {
      const existing = [path, ...instead].find((each) => existsSync(each));
      (existing ? kept : created).push(existing ?? path);
      if (existing) continue;
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
    }
    const changed = [...ignoreLocalFiles(), ...overrideWorkerd()];
    const lines = Object.entries({ Created: created, Updated: changed, Kept: kept }).flatMap(([verb, paths]) =>
      paths.map((path) => `${verb} ${path}`),
    );
    const nextSteps = [commandLine(['run', 'hello'], { dir }), commandLine(['dev'], { dir })];
    return { kind: 'done', result: { created, changed, kept }, text: lines.join('\n'), nextSteps };
  },
};

function ignoreLocalFiles(): string[] {
  const text = existsSync('.gitignore') ? readFileSync('.gitignore', 'utf8') : '';
  const present = text.split(/\r?\n/).map((line) => line.replace(/^\/|\/$/g, ''));
  const missing = ['node_modules', DEFAULT_STATE, '.dev.vars', '.wrangler'].filter((line) => !present.includes(line));
  if (missing.length === 0) return [];
  appendFileSync('.gitignore', `${text === '' || text.endsWith('\n') ? '' : '\n'}${missing.join('\n')}\n`);
  return ['.gitignore'];
}

/** The last Wrangler for Node 20 brings a workerd that refuses our compatibility date. */
function overrideWorkerd(): string[] {
  if (Number.parseInt(process.versions.node, 10) >= NODE_OF_CURRENT_WRANGLER || !existsSync('package.json')) return [];
  const text = readFileSync('package.json', 'utf8').replace(/^\uFEFF/, '');
  const parsed = parseJson(text);
  if (!parsed.ok || !isObject(parsed.value)) {
    throw new CliFailure(
      'INVALID_JSON',
      'package.json does not hold a JSON object.',
      'Mend it, and run `holdpoint init` again.',
    );
  }
  const manifest = JSON.parse(text) as Record<string, Record<string, string> | undefined>;
  if (manifest.overrides?.workerd !== undefined) return [];
  const direct = manifest.dependencies?.workerd ?? manifest.devDependencies?.workerd;
  const { version } = createRequire(import.meta.url)('workerd') as { version: string };
  manifest.overrides = { ...manifest.overrides, workerd: direct ? '$workerd' : `^${version}` };
  writeFileSync('package.json', `${JSON.stringify(manifest, null, /^[ \t]+/m.exec(text)?.[0] ?? 2)}\n`);
  return ['package.json'];
}
