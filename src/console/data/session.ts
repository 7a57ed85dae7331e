import { createContext } from 'preact';
import { useContext } from 'preact/hooks';
import type { Session } from '../../format/api/session.ts';
import type { Permission } from '../../format/files/settings.ts';

export const SessionContext = createContext<Session | undefined>(undefined);

export function useSession(): Session {
  return useContext(SessionContext) as Session;
}

/** Only for what to offer: the server decides. */
export function useCan(...permissions: Permission[]): boolean {
  const { principal } = useSession();
  return permissions.every((permission) => principal.permissions.includes(permission));
}

export function useCanEdit(): boolean {
  const mayEdit = useCan('operate', 'read');
  return useSession().editable && mayEdit;
}
