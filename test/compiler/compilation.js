import { compileProject } from '../../src/compiler/project.ts';
import { compile, projectOf, readFolder } from '../support/project.js';

export const EXAMPLES = readFolder('test/fixtures/examples');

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
