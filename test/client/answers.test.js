import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { JobClient } from '../../src/client/jobs.ts';
import * as library from '../../src/client/library.ts';

const answering = (status, type, body) => ({
  url: 'http://127.0.0.1:1',
  fetch: async () => new Response(body, { status, headers: { 'content-type': type } }),
});

test.each([
  [200, 'application/json', '{"status":"ok"}'],
  [200, 'application/json', 'null'],
  [200, 'application/json', 'OK'],
  [404, 'application/problem+json', '{"title":"Not Found","status":404}'],
  [404, 'application/problem+json', ''],
])("another server's %i in %s, `%s`, is not taken for Holdpoint's", async (status, type, body) => {
  const connection = answering(status, type, body);
  const foreign = { problem: { code: 'UNEXPECTED_RESPONSE', status } };
  await expect(new library.Holdpoint(connection).get('run_1')).rejects.toMatchObject(foreign);
  await expect(new JobClient(connection).claim({}, 0, new AbortController().signal)).rejects.toMatchObject(foreign);
});

test("the library's types declare the values that it exports, and no others", () => {
  const types = readFileSync(new URL('../../dist/client.d.ts', import.meta.url), 'utf8');
  const declared = Array.from(types.matchAll(/^export declare \w+ (\w+)/gm), ([, name]) => name);
  expect(declared.sort()).toEqual(Object.keys(library).sort());
});
