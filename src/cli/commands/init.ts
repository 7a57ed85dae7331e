import { appendFileSync, existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { basename, dirname, join, relative } from 'node:path';
import { isObject } from '../../format/json.ts';
import { COMPATIBILITY_DATE } from '../../format/local.ts';
import { parseJson } from '../../format/parse-json.ts';
import { shellWords } from '../../format/shell.ts';
import { packageFile } from '../bundle.ts';
import { CliFailure } from '../failure.ts';
import { type CliCommand, commandLine, DEFAULT_STATE, invocation, withDir } from '../options.ts';
import { portablePath, repositoryRoot } from '../repository.ts';
import { replaceFile } from '../settings-file.ts';
import { ciWorkflow } from '../starter/ci-workflow.ts';
import { editorSettings, installedIn, modeline } from '../starter/editor.ts';
import { planTemplates, TEMPLATES } from '../starter/templates.ts';

/** Later lines of Wrangler need this Node, and bring a workerd that is new enough. */
const NODE_OF_CURRENT_WRANGLER = 22;

const EDITOR_SETTINGS = join('.vscode', 'settings.json');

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

interface StarterFile {
  readonly path: string;
  readonly text: string;
  /** Files that do the same job. */
  readonly instead: readonly string[];
}

function helloFiles(dir: string): StarterFile[] {
  const yaml = (stem: string, kind: Parameters<typeof modeline>[0], text?: string) => {
    const path = join(dir, `${stem}.yaml`);
    const body = text ?? readFileSync(packageFile(`workflows/${stem}.yaml`), 'utf8');
    return { path, text: modeline(kind, path) + body, instead: [join(dir, `${stem}.yml`)] };
  };
  const hello = yaml('hello', 'pipeline');
  // The starter's tests would fail on somebody's own `hello`.
  const hasHello = [hello.path, ...hello.instead].some((path) => existsSync(path));
  return [yaml('holdpoint', 'settings', SETTINGS), hello, ...(hasHello ? [] : [yaml('hello.test', 'test')])];
}

function toolingFiles(dir: string): StarterFile[] {
  const root = repositoryRoot('.');
  const workflow = relative('.', join(root, '.github/workflows/holdpoint'));
  return [
    { path: 'wrangler.toml', text: wranglerConfig(dir), instead: ['wrangler.json', 'wrangler.jsonc'] },
    { path: EDITOR_SETTINGS, text: editorSettings(dir), instead: [] },
    {
      path: `${workflow}.yml`,
      text: ciWorkflow(portablePath('.', dir) || '.', portablePath(root, '.')),
      instead: [`${workflow}.yaml`],
    },
  ];
}

export const init: CliCommand<{ dir: string; template?: string[] }> = {
  define: (program) =>
    withDir(
      program
        .command('init')
        .description('Make a project with a starter pipeline, editor settings and CI. Files that exist are kept.'),
    ).option(
      '--template <name>',
      `add a ready-made pipeline in place of the starter; may be repeated: ${Object.keys(TEMPLATES).join(', ')}`,
      (name, names: string[] = []) => [...names, name],
    ),

  async run(_args, { dir, template }, output) {
    const plan = template && planTemplates(template, dir, output);
    const own = plan?.files.map((file) => ({ ...file, instead: [] })) ?? helloFiles(dir);
    const files = [...own, ...toolingFiles(dir)];
    const [created, kept]: [string[], string[]] = [[], [...(plan?.kept ?? [])]];
    for (const { path, text, instead } of files) {
      const existing = [path, ...instead].find((each) => existsSync(each));
      (existing ? kept : created).push(existing ?? path);
      if (existing) continue;
      mkdirSync(dirname(path), { recursive: true });
      writeFileSync(path, text, { flag: 'wx' });
    }
    if (plan?.settings) replaceFile(plan.settings.path, plan.settings.text);
    const changed = [...(plan?.settings ? [plan.settings.path] : []), ...ignoreLocalFiles(), ...overrideWorkerd()];
    if (kept.includes(EDITOR_SETTINGS) && !readFileSync(EDITOR_SETTINGS, 'utf8').includes('holdpoint/schemas/')) {
      output.notice(`For help in files with no schema comment, add to ${EDITOR_SETTINGS}:\n${editorSettings(dir)}`);
    }
    if (installedIn() === undefined) {
      output.notice('The editor schemas and the CI workflow need holdpoint among the dependencies in package.json.');
    }
    const lines = Object.entries({ Created: created, Updated: changed, Kept: kept }).flatMap(([verb, paths]) =>
      paths.map((path) => `${verb} ${path}`),
    );
    if (plan) {
      const { fillIn } = plan;
      const text = `${lines.join('\n')}\n\nBefore the first run:\n${fillIn.map((line) => `  - ${line}`).join('\n')}`;
      const nextSteps = ['check', 'test', 'dev'].map((command) => commandLine([command], { dir }));
      return { kind: 'done', result: { created, changed, kept, fillIn }, text, nextSteps };
    }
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
