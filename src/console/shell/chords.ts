import { useEffect, useRef } from 'preact/hooks';
import { go, href } from '../data/route.ts';
import { useKeys } from '../data/use-keys.ts';
import type { ScreenEntry } from '../screens.ts';

const CHORD_MS = 1_500;

/** `g`, then a screen's key. The second is captured, since screens have shortcuts of their own. */
export function useChords(screens: readonly ScreenEntry[]): void {
  const until = useRef(0);
  useKeys({
    g: () => {
      until.current = Date.now() + CHORD_MS;
    },
  });
  useEffect(() => {
    const finish = (event: KeyboardEvent): void => {
      const screen = Date.now() < until.current && screens.find(({ key }) => key === event.key);
      until.current = 0;
      if (!screen) return;
      event.preventDefault();
      go(href([screen.path]));
    };
    addEventListener('keydown', finish, true);
    return () => removeEventListener('keydown', finish, true);
  }, [screens]);
}
