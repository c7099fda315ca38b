import { formatBytes } from "../../errors/messages.ts";

/** What a query, or one of its operators, did. */
export interface WorkStats {
  /** The rows that it gave. */
  readonly rows: number;
  readonly elapsedMs: number;
  /** The most that it held of the engine's memory. */
  readonly peakMemoryBytes: number;
  /** The number of runs that it wrote to disk. */
  readonly spillCount: number;
  readonly spilledRows: number;
  /** Every byte that it wrote to spill files. */
  readonly spilledBytes: number;
}

export interface OperatorStats extends WorkStats {
  readonly name: string;
  readonly detail: string;
  /** How many operators lie between it and the result. */
  readonly depth: number;
}

export interface QueryStats extends WorkStats {
  /** The rows that were skipped by `onBadRow`. */
  readonly badRows: number;
  /** In the order of `explain()`. Their shape may change between releases. */
  readonly operators: readonly OperatorStats[];
}

export interface EngineStats {
  readonly memoryLimit: number;
  readonly reservedBytes: number;
  readonly peakMemoryBytes: number;
  /** Those that are open now. */
  readonly spillFiles: number;
  readonly spillBytesOnDisk: number;
  /** Queries that hold memory. */
  readonly running: number;
  /** Queries that wait for memory. */
  readonly queued: number;
}

function figuresOf({ rows, elapsedMs, peakMemoryBytes, spilledBytes }: WorkStats): string {
  const spilled = spilledBytes > 0 ? `, ${formatBytes(spilledBytes)} spilled` : "";
  return `${rows} ${rows === 1 ? "row" : "rows"}, ${elapsedMs.toFixed(1)} ms, ${formatBytes(peakMemoryBytes)} at the peak${spilled}`;
}

/** @internal As `explain()` has the plan, with what each operator did. */
export function explainStats(stats: QueryStats): string {
  const lines = stats.operators.map(
    (step) =>
      `${"  ".repeat(step.depth)}${step.name}${step.detail && `: ${step.detail}`} (${figuresOf(step)})`,
  );
  const skipped = stats.badRows > 0 ? [`Bad rows skipped: ${stats.badRows}`] : [];
  return [...lines, `Whole query: ${figuresOf(stats)}`, ...skipped].join("\n");
}
