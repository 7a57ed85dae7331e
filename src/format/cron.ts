import { Cron } from 'croner';

export interface Schedule {
  readonly schedule: string;
  readonly timezone: string;
}

/** The first tick after `afterMs`, if there is one. Throws for a malformed pattern or zone. */
export function nextTick({ schedule, timezone }: Schedule, afterMs: number): number | undefined {
  return new Cron(schedule, { timezone, mode: '5-or-6-parts' }).nextRun(new Date(afterMs))?.getTime();
}

/** The last tick up to `nowMs`, given one at `dueMs`. Bisects, so a long outage costs no more than a short one. */
export function latestTick(schedule: Schedule, dueMs: number, nowMs: number): number {
  let latest = dueMs;
  let noneAfter = nowMs;
  for (let probe = latest; latest < noneAfter; probe = Math.floor((latest + noneAfter) / 2)) {
    const tick = nextTick(schedule, probe);
    if (tick !== undefined && tick > probe && tick <= nowMs) latest = tick;
    else noneAfter = probe;
  }
  return latest;
}
