import { own } from './json.ts';
import { type Caller, DEV, PERMISSIONS, type Settings } from './settings.ts';

/** The principals of the settings, by name, with the permissions that their roles give. */
export function principalsOf(settings: Settings): Map<string, Caller> {
  return new Map(
    Object.entries(settings.principals ?? {}).map(([name, { kind = 'human', email, roles = [] }]) => {
      const permissions = [...new Set(roles.flatMap((role) => own(settings.roles, role) ?? []))];
      return [name, { name, kind, email: email?.toLowerCase(), roles, permissions }];
    }),
  );
}

export function devCaller(settings: Settings): Caller {
  return { name: DEV, kind: 'human', roles: Object.keys(settings.roles ?? {}), permissions: PERMISSIONS };
}

/** No principal's name holds a colon, so a trigger is never taken for one. */
export function triggerCaller(trigger: string): Caller {
  return { name: `trigger:${trigger}`, kind: 'agent', roles: [], permissions: ['start'] };
}

/** Whoever holds a callback's URL. It has no permissions, and may answer only as a request's owner. */
export const CALLBACK_CALLER: Caller = { name: 'link:callback', kind: 'agent', roles: [], permissions: [] };
