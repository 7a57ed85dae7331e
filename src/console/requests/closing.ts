/** By the whole word, since a decision's request is closed with its choice, which may be `run_tests`. */
export const endedWithRun = (how: unknown): boolean => /^run_(completed|rejected|failed|cancelled)$/.test(String(how));
