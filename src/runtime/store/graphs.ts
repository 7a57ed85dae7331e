import type { Graph } from '../../format/graph.ts';
import type { Sql } from '../host.ts';
import { chunksOf, parseChunks } from './chunks.ts';

const CACHED_OLD_GRAPHS = 16;

/** The graphs that this partition's runs are pinned to, each stored once under its hash. */
export class Graphs {
  readonly #sql: Sql;
  readonly #deployed: ReadonlyMap<string, Graph>;
  readonly #old = new Map<string, Graph>();
  readonly #stored = new Set<string>();

  constructor(sql: Sql, deployed: readonly Graph[]) {
    this.#sql = sql;
    this.#deployed = new Map(deployed.map((graph) => [graph.version, graph]));
  }

  pin(graph: Graph): void {
    if (this.#stored.has(graph.version)) return;
    if (this.#sql.run('SELECT 1 FROM graphs WHERE version = ? AND part = 0', graph.version).length === 0) {
      for (const [part, text] of chunksOf(JSON.stringify(graph)).entries()) {
        this.#sql.run('INSERT INTO graphs VALUES (?, ?, ?)', graph.version, part, text);
      }
    }
    this.#stored.add(graph.version);
  }

  /** A rolled-back transaction may have taken a graph with it. */
  doubtPins(): void {
    this.#stored.clear();
  }

  get(version: string): Graph {
    const known = this.#deployed.get(version) ?? this.#old.get(version);
    if (known !== undefined) return known;
    const graph = parseChunks<Graph>(this.#sql.run('SELECT text FROM graphs WHERE version = ? ORDER BY part', version));
    if (graph === undefined) throw new Error(`the store has no graph ${version}`);
    if (this.#old.size >= CACHED_OLD_GRAPHS) this.#old.clear();
    this.#old.set(version, graph);
    return graph;
  }
}
