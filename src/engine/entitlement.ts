import type { Caller } from '../format/settings.ts';
import { listNames } from '../format/wording.ts';
import type { Audience, Request } from './state.ts';

function namesOf({ name, email, roles }: Caller): string[] {
  return email === undefined ? [name, ...roles] : [name, email, ...roles];
}

/** Why this caller may not answer, or undefined if they may. Every way of replying comes through here. */
export function refusal({ needs, people, owner, barred }: Audience, caller: Caller): string | undefined {
  if (caller.name === owner) return undefined;
  if (!caller.permissions.includes(needs)) return `${caller.name} does not have the permission \`${needs}\`.`;
  if (barred?.includes(caller.name)) {
    return `${caller.name} started this run or gave its inputs, and it does not allow self-approval.`;
  }
  if (people !== undefined) {
    return namesOf(caller).some((name) => people.includes(name))
      ? undefined
      : `Only ${listNames(people)} may answer, and ${caller.name} is not among them.`;
  }
  if (needs === 'approve' && caller.kind === 'agent') {
    return `${caller.name} is an agent, and may approve only where \`approvers\` names it or one of its roles.`;
  }
  return undefined;
}

export function canSee({ audience }: Request, caller: Caller): boolean {
  return caller.permissions.includes('read') || refusal(audience, caller) === undefined;
}

export function hasSigned({ approval }: Request, caller: Caller): boolean {
  return approval?.signatures.some(({ by }) => by === caller.name) ?? false;
}

/** Whether the request is waiting for this caller. */
export function canReply(request: Request, caller: Caller): boolean {
  return request.closed === undefined && refusal(request.audience, caller) === undefined && !hasSigned(request, caller);
}

/** An open request is filed under these keys. They narrow a search; `canReply` still decides. */
export function inboxKeys({ needs, people, owner }: Audience): string[] {
  return [...new Set([...(people ?? [`*${needs}`]), ...(owner === undefined ? [] : [owner])])];
}

export function inboxKeysOf(caller: Caller): string[] {
  return [...namesOf(caller), ...caller.permissions.map((permission) => `*${permission}`)];
}
