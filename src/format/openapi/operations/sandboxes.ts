import * as v from 'valibot';
import {
  cleanBody,
  commandOutput,
  evidencePage,
  execBody,
  fileText,
  listBody,
  listing,
  readBody,
} from '../../api/workbench.ts';
import { BYTES, type Operations } from './operation.ts';

export const sandboxes: Operations = {
  'GET /v1/runs/{id}/evidence': {
    id: 'listEvidence',
    summary: "List a run's evidence, oldest first",
    parameters: ['limit', 'cursor'],
    response: evidencePage,
  },
  'GET /v1/runs/{id}/evidence/{hash}': {
    id: 'getEvidence',
    summary: "Download a piece of evidence, or a snapshot's patch",
    response: BYTES,
  },
  'POST /v1/runs/{id}/sandbox/list': {
    id: 'listSandbox',
    summary: "List a folder of a run's sandbox",
    parameters: ['wait'],
    body: listBody,
    response: listing,
  },
  'POST /v1/runs/{id}/sandbox/read': {
    id: 'readSandbox',
    summary: "Read a file of a run's sandbox",
    parameters: ['wait'],
    body: readBody,
    response: fileText,
  },
  'POST /v1/runs/{id}/sandbox/exec': {
    id: 'execSandbox',
    summary: "Run a command in a run's sandbox",
    parameters: ['wait'],
    body: execBody,
    response: commandOutput,
  },
  'POST /v1/runs/{id}/sandbox/clean': {
    id: 'cleanSandbox',
    summary: "Remove a run's worktree, and keep its snapshot",
    parameters: ['wait'],
    body: cleanBody,
    response: v.object({}),
  },
};
