import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';

const PACKAGE_FOLDER = /^.*node_modules\/(?:@[^/]+\/)?[^/]+/;
const NOTICE_FILE = /^(licen[cs]e|copying|notice|third[-_]?party)/i;

function noticeOf(folder) {
  const { name, version, license, author } = JSON.parse(readFileSync(join(folder, 'package.json'), 'utf8'));
  const texts = readdirSync(folder)
    .filter((file) => NOTICE_FILE.test(file))
    .map((file) => readFileSync(join(folder, file), 'utf8').trim());
  if (texts.length === 0) {
    if (license !== 'MIT' || !author) throw new Error(`${name} is bundled, and has no licence text to pass on.`);
    // The package names its licence and leaves out the text, which is the same as ours after the copyright line.
    const terms = /Permission is hereby granted.*/s.exec(readFileSync('LICENSE', 'utf8'))[0].trim();
    texts.push(`Copyright (c) ${author.name ?? author}\n\n${terms}`);
  }
  return [`${name} ${version} (${license})`, ...texts].join('\n\n');
}

/** The licences of every library that has code in the bundles, from esbuild's metafiles. */
export function notices(metafiles) {
  const folders = metafiles
    .flatMap(({ outputs }) => Object.values(outputs))
    .flatMap(({ inputs }) => Object.entries(inputs))
    .flatMap(([path, { bytesInOutput }]) => (bytesInOutput > 0 && PACKAGE_FOLDER.exec(path)?.[0]) || []);
  const each = new Set([...new Set(folders)].map(noticeOf).sort());
  // The MCP SDK has libraries built in, and leaves out their licences.
  const inlined = readFileSync('scripts/inlined-notices.txt', 'utf8').trim();
  return `${['The files in this folder include code of these libraries.', ...each, inlined].join(`\n\n${'-'.repeat(80)}\n\n`)}\n`;
}
