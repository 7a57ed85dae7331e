import type { Graph } from '../../format/graph.ts';
import type { Sites } from '../lowering.ts';
import type { Declared } from '../settings.ts';
import type { Source } from '../source.ts';

/** A pipeline as far as it could be read. */
export interface Subject {
  readonly source: Source;
  readonly sites: Sites;
  /** Lacks the nodes that were too broken to read. */
  readonly graph: Omit<Graph, 'version'>;
  /** Every node that is written, broken ones included. */
  readonly nodeIds: ReadonlySet<string>;
  /** Undefined where the settings are too broken to say what exists. */
  readonly declared: Declared | undefined;
}

export type Rule = (subject: Subject) => void;
