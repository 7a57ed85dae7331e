import { useLayoutEffect } from 'preact/hooks';
import type { Draft } from './draft.ts';

export function useLeaveGuard(draft: Draft): void {
  useLayoutEffect(() => {
    const here = location.href;
    const unload = (event: Event): void => void (draft.isDirty && event.preventDefault());
    // It comes before `hashchange`, so the address can be put back before any screen has seen it.
    const leave = (): void => {
      if (!draft.isDirty || location.href === here) return;
      if (confirm(`Leave, and lose your changes to ${draft.path}?`)) draft.forget();
      else history.pushState(null, '', here);
    };
    addEventListener('beforeunload', unload);
    addEventListener('popstate', leave);
    return () => {
      removeEventListener('beforeunload', unload);
      removeEventListener('popstate', leave);
    };
  }, [draft]);
}
