const KIB = 1024;
const MIB = 1024 * KIB;

/** Every stated limit. `spec/limits.md` explains them. */
export const LIMITS = {
  requestBytes: MIB,
  outputBytes: MIB,
  webhookBytes: 25 * MIB,
  yamlBytes: MIB,
  /** Values in one file once its aliases are expanded. */
  yamlValues: 1_000_000,
  nodes: 2_000,
  depth: 64,
  visitsPerRun: 100_000,
  visitsAtOnce: 2_000,
  items: 10_000,
  itemsAtOnce: 1_000,
  callDepth: 16,
  blockOutputBytes: 16 * MIB,
  messages: 1_000,
  actionTimeoutMs: 14 * 60_000,
  attempts: 1_000,
  quorum: 100,
  choices: 1_000,
  reminders: 100,
  commentChars: 10_000,
  /** One unit is about one operator applied, or one value checked against one schema. */
  workUnits: 5_000_000,
  patternChars: 1_000,
  patternInstructions: 10_000,
  idempotencyKeyChars: 255,
  runsPerKey: 1_000,
  queuedPerKey: 10_000,
  backfillTicks: 1_000,
  subjectTitleChars: 300,
  subjectUrlChars: 2_000,
  waitSeconds: 60,
  pageItems: 200,
  pageBytes: 2 * MIB,
  redirects: 5,
} as const;

export function describeBytes(bytes: number): string {
  return `${bytes / MIB} MiB`;
}
