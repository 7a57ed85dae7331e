import { createHash, randomBytes } from 'node:crypto';
import { chmodSync, linkSync, lstatSync, mkdirSync, readFileSync, renameSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import type { Diagnostic } from '../../compiler/diagnostic.ts';
import { isActionPath } from '../../compiler/own-actions.ts';
import { isSettingsPath, isSourcePath } from '../../compiler/project.ts';
import { decode } from '../../compiler/reading/decode.ts';
import { isSkillPath } from '../../compiler/skills.ts';
import type { CheckBody, EditedFile, SaveBody } from '../../format/api/editor.ts';
import { describeBytes, LIMITS } from '../../format/limits.ts';
import { type Problem, problem } from '../../format/problems.ts';
import { err, ok, type Result } from '../../format/result.ts';
import { clip, plural } from '../../format/text/wording.ts';
import { errorCodeOf } from '../failure.ts';
import { compileFolder, errorsAmong } from '../project/project-folder.ts';
import { editableText } from '../project/settings-file.ts';

const hashOf = (bytes: Buffer | string): string => createHash('sha256').update(bytes).digest('hex');
const statsOf = (file: string) => lstatSync(file, { throwIfNoEntry: false });

function isPipelinePath(path: string): boolean {
  // Some file systems take no notice of case.
  const lower = path.toLowerCase();
  const isName = (name: string): boolean =>
    /^[^.\\:\p{Cc}][^\\:\p{Cc}]*$/u.test(name) && Buffer.byteLength(name) <= 200 && name !== 'node_modules';
  if (path.length > 500 || !lower.split('/').every(isName)) return false;
  return isSourcePath(lower) && !isSettingsPath(lower) && !isActionPath(lower) && !isSkillPath(lower);
}

/** Where a pipeline's file is or would be. No link is followed, since one may lead anywhere. */
function locate(dir: string, path: string): Result<string, Problem> {
  const refused = (why: string, hint: string) =>
    err(problem('INVALID_REQUEST', `\`${clip(path, 100)}\` ${why}.`, hint));
  if (!isPipelinePath(path)) {
    return refused(
      "is not the path of a pipeline's file",
      'Name a .yaml file within the project folder, such as `refund.yaml`. Settings, actions, skills and tests cannot be edited here.',
    );
  }
  const steps = path.split('/');
  for (let depth = 1; depth <= steps.length; depth++) {
    const stats = statsOf(join(dir, ...steps.slice(0, depth)));
    if (stats === undefined) break;
    if (!(depth < steps.length ? stats.isDirectory() : stats.isFile())) {
      return refused('is not a plain file in plain folders', 'The editor follows no link. Use a text editor for it.');
    }
  }
  return ok(join(dir, path));
}

export function readPipeline(dir: string, { path }: { path: string }): Result<EditedFile, Problem> {
  const file = locate(dir, path);
  if (!file.ok) return file;
  const size = statsOf(file.value)?.size;
  if (size === undefined) {
    return err(problem('FILE_NOT_FOUND', `There is no file \`${clip(path, 100)}\`.`, 'The catalog lists the files.'));
  }
  if (size > LIMITS.yamlBytes) {
    return err(problem('TOO_LARGE', `The file is larger than ${describeBytes(LIMITS.yamlBytes)}.`, 'Split it.'));
  }
  const bytes = readFileSync(file.value);
  if (decode(bytes).damagedAt !== undefined) {
    return err(problem('INVALID_REQUEST', 'The file is not UTF-8 or UTF-16.', 'Save it as UTF-8 in a text editor.'));
  }
  return ok({ path, text: editableText(bytes), hash: hashOf(bytes) });
}

/** Of the project with this draft in it: the draft's diagnostics, and the errors of other files. */
export function checkPipeline(dir: string, { path, text }: CheckBody): Result<{ diagnostics: Diagnostic[] }, Problem> {
  const file = locate(dir, path);
  if (!file.ok) return file;
  const diagnostics = compileFolder(dir, new Map([[path, text]])).diagnostics.flatMap((each) =>
    each.file === file.value
      ? [{ ...each, file: path }]
      : each.severity === 'error'
        ? [{ ...each, file: relative(dir, each.file) }]
        : [],
  );
  return ok({ diagnostics });
}

export function savePipeline(dir: string, { path, text, hash }: SaveBody): Result<EditedFile, Problem> {
  const checked = checkPipeline(dir, { path, text });
  if (!checked.ok) return checked;
  const errors = errorsAmong(checked.value.diagnostics);
  if (errors.length > 0) {
    const hints = errors.slice(0, 3).map(({ file, line, message }) => `${file}:${line}: ${message}`);
    const detail = `Nothing was saved: with this draft the project has ${plural(errors.length, 'error')}.`;
    return err(problem('COMPILE_FAILED', detail, ...hints));
  }
  const saved = { path, text, hash: hashOf(text) };
  if (write(join(dir, path), saved, hash)) return ok(saved);
  return err(
    problem(
      'FILE_CHANGED',
      `Nothing was saved: \`${path}\` ${hash === null ? 'exists already' : 'has changed since it was read'}.`,
      'Read it again, bring your changes over, and save with its new hash.',
    ),
  );
}

/** Whole or not at all, and only over the `expected` content. A save that is repeated finds its own, and succeeds. */
function write(file: string, { text, hash }: EditedFile, expected: string | null): boolean {
  if (expected === null) mkdirSync(dirname(file), { recursive: true });
  else if (statsOf(file) === undefined) return false;
  const draft = join(dirname(file), `.${randomBytes(8).toString('hex')}.new`);
  try {
    writeFileSync(draft, text, { flag: 'wx', flush: true });
    // As late as can be, since other programs take no lock.
    const stats = statsOf(file);
    const found = stats ? hashOf(readFileSync(file)) : null;
    if (found !== expected || found === hash) return found === hash;
    if (stats) chmodSync(draft, stats.mode);
    // Unlike a rename, a link fails if the name has just been taken.
    (stats ? renameSync : linkSync)(draft, file);
    return true;
  } catch (error) {
    if (errorCodeOf(error) === 'EEXIST') return false;
    throw error;
  } finally {
    rmSync(draft, { force: true });
  }
}
