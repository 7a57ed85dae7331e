import { useEffect, useRef } from 'preact/hooks';

function isTyping({ target }: KeyboardEvent): boolean {
  return target instanceof HTMLElement && target.matches('input, textarea, select, [contenteditable]');
}

/** Caps Lock, and ⌘ on a Mac, give a letter in another case than Shift says. */
function modifiedKey({ key, shiftKey }: KeyboardEvent): string {
  return `mod+${key.length > 1 ? key : shiftKey ? key.toUpperCase() : key.toLowerCase()}`;
}

/** Shortcuts, by `key` and with `mod+` for Ctrl or ⌘. Plain ones are left to a field that has the focus. */
export function useKeys(shortcuts: Readonly<Record<string, (() => void) | undefined>>): void {
  const latest = useRef(shortcuts);
  latest.current = shortcuts;
  useEffect(() => {
    const press = (event: KeyboardEvent): void => {
      const modified = event.ctrlKey || event.metaKey;
      if (event.defaultPrevented || event.altKey || document.querySelector('dialog:modal')) return;
      if (!modified && isTyping(event)) return;
      const act = latest.current[modified ? modifiedKey(event) : event.key];
      if (act === undefined) return;
      event.preventDefault();
      act();
    };
    document.addEventListener('keydown', press);
    return () => document.removeEventListener('keydown', press);
  }, []);
}
