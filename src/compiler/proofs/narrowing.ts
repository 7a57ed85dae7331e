import { unasked } from './conditions.ts';
import { allows, has, type Literal, rulesOutNull } from './literals.ts';
import { DYN, type Type } from './types.ts';

/** The type of the items that a filter keeps: what it tested for, or whose condition it tested, is there in them. */
export function narrowed(type: Type, path: readonly string[], known: readonly Literal[]): Type {
  if (type.nullIf && rulesOutNull(known, path)) return { ...type, nullIf: undefined };
  if (type.members === undefined) return type;
  const members = new Map(type.members);
  const prefix = `${has(path).text}.`;
  for (const { text, truth } of known) {
    const name = text.slice(prefix.length);
    if (!truth || !text.startsWith(prefix) || name.includes('.')) continue;
    members.set(name, { type: members.get(name)?.type ?? DYN });
  }
  for (const [name, member] of members) {
    const { absent } = member;
    const isAsked = typeof absent === 'object' && !allows(known, unasked(absent.when, path, new Map()));
    const inner = [...path, name];
    // Bound names let a type share its parts, so going through all of them could take exponential time.
    const isTested = known.some(({ text }) => text.includes(inner.join('.')));
    members.set(name, {
      ...(isAsked ? {} : member),
      type: isTested ? narrowed(member.type, inner, known) : member.type,
    });
  }
  return { ...type, members };
}
