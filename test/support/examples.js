import { readFolder } from './files.js';

export const EXAMPLES = readFolder('test/fixtures/examples');

/** The starter pipelines, by their paths in a project's folder. */
export const STARTERS = Object.fromEntries(
  Object.entries(readFolder('workflows')).map(([name, text]) => [`workflows/${name}`, text]),
);
