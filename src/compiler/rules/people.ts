import { suggest } from '../../format/wording.ts';
import type { Rule } from './rule.ts';

/** Everyone that a question names exists. */
export const people: Rule = ({ source, sites, declared }) => {
  if (declared === undefined) return;
  for (const { path, name, needs } of sites.people) {
    const principal =
      declared.principals.get(name) ??
      [...declared.principals.values()].find(({ email }) => email === name.toLowerCase());
    if (!declared.people.has(name) && principal === undefined) {
      const hint = suggest(name, [...declared.people], 'add it under `roles` or `principals` in holdpoint.yaml');
      source.report(source.value(path), {
        code: 'unknown-role',
        message: `there is no role or principal \`${name}\``,
        hint,
      });
    } else if (declared.sound && principal !== undefined && !principal.permissions.includes(needs)) {
      source.report(source.value(path), {
        code: 'no-effect',
        severity: 'warning',
        message: `\`${name}\` cannot answer without the permission \`${needs}\``,
        hint: `give \`${principal.name}\` a role that has it`,
      });
    }
  }
};
