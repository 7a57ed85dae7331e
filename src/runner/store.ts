import { existsSync } from 'node:fs';
import { mkdir, readdir, rename, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { hashText } from '../format/hash.ts';
import type { TreeSnapshot } from '../format/sandbox.ts';
import { clip } from '../format/text/wording.ts';
import type { JobContext } from './context.ts';
import { JobFailure } from './failure.ts';
import { removeFolder, runFolders } from './folders.ts';
import { type GitOptions, git, tryGit } from './git.ts';
import { inTurn } from './turns.ts';

// What is fetched goes into one mirror for each remote. A run's store borrows from that, and holds the run's own trees.

/** Outranks every `.gitattributes`: files are stored byte for byte, and none can be hidden from a diff. */
const ATTRIBUTES = '* -text -ident !eol !filter !diff !working-tree-encoding\n';

/** Nothing that git would read as an option, a refspec or a revision's arithmetic. */
const PLAIN_REF = /^(?![-+/.])(?!.*(\.\.|@\{|\/[/.]|[/.]$))[^\p{Cc} ~^:?*[\\]{1,250}$/u;

function mirrorOf({ workDir, job, signal }: JobContext): GitOptions {
  return { gitDir: join(workDir, 'mirrors', hashText(job.repository.url).slice(0, 32)), signal };
}

/** Made aside and then moved, so that a folder that exists is whole. */
async function create({ gitDir, signal }: GitOptions, borrows?: string): Promise<void> {
  if (existsSync(gitDir)) return;
  const draft = `${gitDir}.new`;
  await removeFolder(draft);
  await mkdir(join(draft, 'info'), { recursive: true });
  await git(['init', '--quiet', '--bare', '--template='], { gitDir: draft, signal });
  await writeFile(join(draft, 'info/attributes'), ATTRIBUTES);
  if (borrows) await writeFile(join(draft, 'objects/info/alternates'), `${borrows}\n`);
  await rename(draft, gitDir);
}

/** The run's git store, as options for `git()`. */
export async function openStore(context: JobContext): Promise<GitOptions> {
  const mirror = mirrorOf(context);
  const store = { gitDir: runFolders(context.workDir, context.job.runId).store, signal: context.signal };
  if (!existsSync(mirror.gitDir)) await inTurn(mirror.gitDir, () => create(mirror));
  // Relative, so that the work folder can be moved.
  await create(store, join('../../../../mirrors', mirror.gitDir.slice(-32), 'objects'));
  await rm(join(store.gitDir, 'index.lock'), { force: true });
  return store;
}

async function resolve(name: string, options: GitOptions): Promise<string | undefined> {
  const { code, stdout } = await tryGit(['rev-parse', '--quiet', '--verify', '--end-of-options', name], options);
  return code === 0 ? stdout.toString().trim() : undefined;
}

/** Which of the objects are there, asked in one process. */
async function holds(options: GitOptions, names: readonly string[]): Promise<boolean[]> {
  const input = names.map((name) => `${name}\n`).join('');
  const { stdout } = await tryGit(['cat-file', '--batch-check=found'], { ...options, input });
  const lines = stdout.toString().split('\n');
  return names.map((_, at) => lines[at] === 'found');
}

/** Fetches a branch, tag, ref or commit, and gives its commit, or undefined if the remote answers and has none such. */
export async function fetchCommit(context: JobContext, ref: string): Promise<string | undefined> {
  if (!PLAIN_REF.test(ref)) return undefined;
  const remote = context.job.repository;
  const mirror = mirrorOf(context);
  const fetch = ['fetch', '--quiet', '--no-tags', '--no-recurse-submodules', '--', remote.url];
  return inTurn(mirror.gitDir, async () => {
    await create(mirror);
    // A fetch that was killed leaves its locks, and it is this one's turn.
    for (const name of await readdir(join(mirror.gitDir, 'refs'), { recursive: true })) {
      if (name.endsWith('.lock')) await rm(join(mirror.gitDir, 'refs', name));
    }
    const kept = `refs/fetched/${hashText(ref)}`;
    const { code, stderr } = await tryGit([...fetch, `+${ref}:${kept}`], { ...mirror, remote });
    if (code === 0) return resolve(`${kept}^{commit}`, mirror);
    const mayBeCommit = /^[0-9a-f]{7,64}$/i.test(ref);
    if (!mayBeCommit && stderr.includes("couldn't find remote ref")) return undefined;
    // No server gives a commit by a short name, and some by none. If the remote is out of reach, this says so.
    const wanted = mayBeCommit ? ['+refs/heads/*:refs/heads/*', '+refs/tags/*:refs/tags/*'] : [`+${ref}:${kept}`];
    await git(['fetch', '--prune', ...fetch.slice(1), ...wanted], { ...mirror, remote });
    return resolve(`${mayBeCommit ? ref : kept}^{commit}`, mirror);
  });
}

/** The commit that a run with no snapshot starts from. */
export async function fetchStart(context: JobContext): Promise<string> {
  const { sandbox, repository } = context.job;
  const ref = sandbox.ref ?? (repository.base === null ? 'HEAD' : `refs/heads/${repository.base}`);
  const commit = await fetchCommit(context, ref);
  if (commit !== undefined) return commit;
  throw new JobFailure(
    'REF_NOT_FOUND',
    `The repository has no branch, tag or commit ${JSON.stringify(clip(ref, 250))}.`,
    ["Check the sandbox's `ref` and the repository's `base`, and that the repository has a commit."],
  );
}

function lost({ changedFiles }: TreeSnapshot, why: string): JobFailure {
  const what = changedFiles.length > 0 ? ` Lost are the changes to: ${clip(changedFiles.join(', '), 1_000)}.` : '';
  return new JobFailure('SANDBOX_LOST', `The sandbox's files cannot be made again: ${why}.${what}`, [
    'Retry on the runner that has the worktree, or fork the run from before these changes.',
  ]);
}

/** Makes the snapshot's base and tree exist in the run's store, which it gives. It touches no worktree. */
export async function ensureTree(context: JobContext, snapshot: TreeSnapshot): Promise<GitOptions> {
  const { base, tree, patch } = snapshot;
  const store = await openStore(context);
  const [hasBase, hasTree] = await holds(store, [`${base}^{commit}`, `${tree}^{tree}`]);
  if (hasBase && hasTree) return store;
  if (!hasBase && !(await fetchCommit(context, base))) {
    throw lost(snapshot, `the remote no longer has the commit ${base} that they started from`);
  }
  if (!hasBase && (await resolve(`${tree}^{tree}`, store))) return store;

  if (patch === null) throw lost(snapshot, 'this runner does not have them, and their diff was too large to store');
  const input = await context.download(patch);
  if (input === undefined) throw lost(snapshot, 'the server no longer has their diff');
  const index = join(store.gitDir, 'rebuilt');
  const aside = { ...store, env: { GIT_INDEX_FILE: index } };
  await rm(`${index}.lock`, { force: true });
  await git(['read-tree', base], aside);
  const { code } = await tryGit(['apply', '--cached', '--whitespace=nowarn'], { ...aside, input });
  if (code !== 0 || (await git(['write-tree'], aside)) !== tree) {
    throw lost(snapshot, `their diff does not lead to the tree ${tree}`);
  }
  await keepTree(store, tree);
  return store;
}

/** Spares a tree from `git prune`. */
export async function keepTree(store: GitOptions, tree: string): Promise<void> {
  await rm(join(store.gitDir, `refs/kept/${tree}.lock`), { force: true });
  await git(['update-ref', `refs/kept/${tree}`, tree], store);
}
