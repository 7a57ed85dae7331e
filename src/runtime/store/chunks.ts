/** At three bytes a character, this stays below Cloudflare's 2 MB a row. */
const CHUNK_CHARS = 500_000;

export function chunksOf(text: string): string[] {
  const chunks: string[] = [];
  for (let start = 0; start < text.length; ) {
    let end = start + CHUNK_CHARS;
    // Half a surrogate pair does not survive being stored as UTF-8.
    if ((text.codePointAt(end - 1) ?? 0) > 0xffff) end--;
    chunks.push(text.slice(start, end));
    start = end;
  }
  return chunks;
}

export function parseChunks<T>(rows: readonly { text: string }[]): T | undefined {
  return rows.length === 0 ? undefined : (JSON.parse(rows.map(({ text }) => text).join('')) as T);
}
