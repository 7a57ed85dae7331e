import type { Call, CallResult } from '../../format/actions.ts';
import type { Host } from '../host.ts';

/** Waits double from this, so a report is tried for about four minutes. */
const FIRST_WAIT_MS = 250;
const REPORT_ATTEMPTS = 10;
const REFUSALS_KEPT = 1_000;

/** Names one attempt at a call within a partition. */
export interface Ticket {
  readonly run: number;
  readonly visit: number;
  readonly lease: number;
}

export type Report = Ticket & { readonly result: CallResult };

/** Old and new code exchange these during a deploy, so they only ever gain types and optional keys. */
export type Errand =
  | { readonly type: 'carry'; readonly partition: number; readonly ticket: Ticket; readonly call: Call }
  | { readonly type: 'recall'; readonly ticket: Ticket }
  | { readonly type: 'check'; readonly tickets: readonly Ticket[] };

/** Gives whether the partition took the report, and never rejects. */
type SendReport = (partition: number, report: Report) => Promise<boolean>;
type CourierHost = Pick<Host, 'perform' | 'after' | 'hold' | 'log'>;

const keyOf = ({ run, visit, lease }: Ticket): string => `${run} ${visit} ${lease}`;

/** Makes calls for one partition and reports back. It stores nothing: the lease stays with the partition. */
export class Courier {
  readonly #host: CourierHost;
  readonly #sendReport: SendReport;
  readonly #carried = new Map<string, AbortController>();
  /** Errands can overtake each other, and a call that was recalled or given up as lost must not start afterwards. */
  readonly #refused = new Set<string>();

  constructor(host: CourierHost, sendReport: SendReport) {
    this.#host = host;
    this.#sendReport = sendReport;
  }

  /** Answers at once; to a check, with the tickets that it does not carry. */
  take(errand: Errand): Ticket[] {
    if (errand.type === 'check') {
      const missing = errand.tickets.filter((ticket) => !this.#carried.has(keyOf(ticket)));
      for (const ticket of missing) this.#refuse(keyOf(ticket));
      return missing;
    }
    const key = keyOf(errand.ticket);
    if (errand.type === 'recall') {
      this.#carried.get(key)?.abort();
      this.#refuse(key);
    } else if (!this.#carried.has(key) && !this.#refused.has(key)) {
      const controller = new AbortController();
      this.#carried.set(key, controller);
      this.#host.hold(this.#carry(errand, controller.signal).finally(() => this.#carried.delete(key)));
    }
    return [];
  }

  #refuse(key: string): void {
    this.#refused.add(key);
    if (this.#refused.size > REFUSALS_KEPT) this.#refused.delete(this.#refused.values().next().value as string);
  }

  async #carry({ partition, ticket, call }: Extract<Errand, { type: 'carry' }>, recalled: AbortSignal): Promise<void> {
    const result = await this.#host.perform(call, recalled);
    for (let attempt = 0; attempt < REPORT_ATTEMPTS; attempt++) {
      if (recalled.aborted || (await this.#sendReport(partition, { ...ticket, result }))) return;
      await new Promise<void>((resolve) => this.#host.after(FIRST_WAIT_MS * 2 ** attempt, resolve));
    }
    this.#host.log('error', 'A courier could not report, so its call counts as lost.', { partition, ...ticket });
  }
}
