import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from '../support/project.js';
import { codeSpans, PAGES, prose } from './pages.js';

/** As GitHub makes them. */
function anchorsOf(page) {
  return [...prose(page).matchAll(/^#+ (.*)$/gm)].map(([, heading]) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

function resolves(page, link) {
  const [path, anchor] = link.split('#');
  const target = path === '' ? page : join(dirname(page), path);
  return existsSync(join(ROOT, target)) && (anchor === undefined || anchorsOf(target).includes(anchor));
}

test.each(PAGES)('every relative link in %s leads to a file and a heading that exist', (page) => {
  const text = prose(page).replace(/`[^`\n]*`/g, '');
  const links = [...text.matchAll(/\]\(([^)\s]+)\)/g)].map(([, link]) => link).filter((link) => !/^\w+:/.test(link));
  expect(links.filter((link) => !resolves(page, link))).toEqual([]);
});

test('every source path that the pages name exists', () => {
  const paths = PAGES.flatMap((page) => codeSpans(prose(page))).filter((code) => /^src\/[\w./-]*$/.test(code));
  expect(paths.filter((path) => !existsSync(join(ROOT, path)))).toEqual([]);
});
