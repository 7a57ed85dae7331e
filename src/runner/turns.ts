const lastOf = new Map<string, Promise<unknown>>();

/** Does the work once all earlier work on the same folder has ended. */
export async function inTurn<T>(folder: string, work: () => Promise<T>): Promise<T> {
  const mine = (lastOf.get(folder) ?? Promise.resolve()).then(work, work);
  lastOf.set(folder, mine);
  try {
    return await mine;
  } finally {
    if (lastOf.get(folder) === mine) lastOf.delete(folder);
  }
}
