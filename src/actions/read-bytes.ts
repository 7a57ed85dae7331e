/** A whole body, or undefined as soon as it is known to be over the limit. */
export async function readBytes(message: Request | Response, limit: number): Promise<Uint8Array | undefined> {
  if (message.body === null) return new Uint8Array();
  // With an encoding, the declared length is that of the compressed bytes.
  const declared = message.headers.has('content-encoding') ? null : message.headers.get('content-length');
  if (declared !== null) return Number(declared) > limit ? undefined : new Uint8Array(await message.arrayBuffer());

  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of (message.body as ReadableStream<Uint8Array>).values({ preventCancel: true })) {
    size += chunk.length;
    if (size > limit) return undefined;
    chunks.push(chunk);
  }
  return chunks.length === 1 ? chunks[0] : new Uint8Array(await new Blob(chunks).arrayBuffer());
}
