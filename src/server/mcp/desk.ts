import type { Gate, Sending } from '../gate.ts';
import type { Presenter } from '../presenter.ts';

/** All that one MCP call is served with. The gate is its only way to a run. */
export interface Desk {
  readonly gate: Gate;
  readonly presenter: Presenter;
  readonly sending: Sending;
}
