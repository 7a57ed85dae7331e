import { useRef } from 'preact/hooks';

/** The item with this key. It is kept when a live reload pushes it off the page, so that its panel stays. */
export function useChosen<T>(
  items: readonly T[] | undefined,
  key: string | undefined,
  keyOf: (item: T) => string,
): T | undefined {
  const last = useRef<T | undefined>(undefined);
  last.current = [...(items ?? []), last.current].find((item) => item !== undefined && keyOf(item) === key);
  return last.current;
}
