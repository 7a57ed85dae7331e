import { compileProject } from '../../src/compiler/project.ts';
import { compile, projectOf } from '../support/project.js';

/** Compiles files exactly as given, as text or bytes. */
export function compileExactly(files) {
  return compileProject(Object.entries(files).map(([path, data]) => ({ path, file: path, bytes: Buffer.from(data) })));
}

export function graphOf(text) {
  return projectOf({ 'p.yaml': text }).pipelines.p;
}

export function codesOf(text, settings = '') {
  return compile({ 'holdpoint.yaml': settings, 'p.yaml': text }).diagnostics.map(({ code }) => code);
}

/** One side of a comparison of two projects. */
export function revision(files) {
  return { ...projectOf(files), actions: {} };
}
