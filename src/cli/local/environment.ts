import { existsSync, readFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { parse } from 'dotenv';
import { decode } from '../../compiler/decode.ts';
import type { Project } from '../../format/graph.ts';
import { fingerprint } from '../../format/hash.ts';
import { VAR_PREFIX } from '../../format/local.ts';

/** What a local runtime is started with. */
export interface Build {
  readonly project: Project;
  /** The secrets that the project declares and the overrides of its vars; nothing else of the environment. */
  readonly bindings: Record<string, string>;
}

/** In the working folder, or else beside the project folder. */
export function devVarsFile(dir: string): string {
  return existsSync('.dev.vars') ? '.dev.vars' : join(dirname(dir), '.dev.vars');
}

export function buildOf(project: Project, dir: string): Build {
  const file = devVarsFile(dir);
  const saved = existsSync(file) ? parse(decode(readFileSync(file)).text) : {};
  const { secrets = [], vars = {} } = project.settings;
  const names = [
    ...secrets,
    ...Object.keys(vars).flatMap((name) => [VAR_PREFIX + name, VAR_PREFIX + name.toUpperCase()]),
  ];
  const values = names.map((name) => [name, process.env[name] || (saved[name] ?? process.env[name])]);
  return { project, bindings: Object.fromEntries(values.filter(([, value]) => typeof value === 'string')) };
}

export function unsetSecrets({ project, bindings }: Build): string[] {
  return (project.settings.secrets ?? []).filter((name) => !bindings[name]);
}

/** It is written to disk, so it covers which secrets are set and not their values. */
export function buildFingerprint({ project, bindings }: Build): string {
  return fingerprint([
    project,
    Object.entries(bindings).map(([name, value]) => (name.startsWith(VAR_PREFIX) ? [name, value] : name)),
  ]);
}
