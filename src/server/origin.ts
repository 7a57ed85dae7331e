import { memo } from '../expression/memo.ts';

const parsed = memo(10_000, (start) => URL.parse(start)?.origin ?? null);

/** Null if the Host header is malformed. A deployment has few hosts, and parsing a URL is slow under workerd. */
export function originOf({ url }: Request): string | null {
  const end = url.indexOf('/', 'https://'.length);
  return parsed(end < 0 ? url : url.slice(0, end));
}
