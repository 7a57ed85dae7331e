/** What the platform says of a store's use, since this instance began. */
export class StoreMeter {
  /** As Cloudflare bills them: rows of tables and of indexes, and one for each alarm that is set. */
  rowsWritten = 0;
  readonly bytes: () => number;

  constructor(bytes: () => number) {
    this.bytes = bytes;
  }
}
