/** The encodings that YAML 1.2 names and editors write, told apart by a byte-order mark or by zero bytes. */
function encodingOf([first, second]: Uint8Array): string {
  if ((first === 0xff && second === 0xfe) || (first !== 0 && second === 0)) return 'utf-16le';
  if ((first === 0xfe && second === 0xff) || (first === 0 && second !== 0)) return 'utf-16be';
  return 'utf-8';
}

/** The file's text with `\n` for every line end, and the offset of the first byte that is not text. */
export function decode(bytes: Uint8Array): { text: string; damagedAt?: number } {
  const encoding = encodingOf(bytes);
  const text = new TextDecoder(encoding).decode(bytes).replace(/\r\n?/g, '\n');
  if (!text.includes('\uFFFD')) return { text };
  try {
    new TextDecoder(encoding, { fatal: true, ignoreBOM: false }).decode(bytes);
    return { text };
  } catch {
    return { text, damagedAt: text.indexOf('\uFFFD') };
  }
}
