// The figures that the caller sees: of a query that has run, of an engine, and of progress.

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
  /** A row that is merged twice counts twice. */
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
  /** Queries that wait for memory. Each keeps its plan, and a few descriptors and footers of its files. */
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

/**
 * - `planning`: opening the inputs and making a plan
 * - `queued`: waiting for memory that other queries hold
 * - `inferring`: a first pass, over input whose types are inferred or for the values of a pivot
 * - `reading`: some input is still to be read
 * - `merging`: all is read, and the first row is not ready yet
 * - `writing`: all is read, and rows are coming out
 * - `done`: the last report of a query that ran to its end
 */
type Phase = "planning" | "queued" | "inferring" | "reading" | "merging" | "writing" | "done";

/** How far a query has come. One that starts again, for a type found late, counts from 0 again. */
export interface Progress {
  readonly phase: Phase;
  /** The rows that its inputs have given. */
  readonly rowsRead: number;
  /** The rows of the result so far. */
  readonly rows: number;
  /** How much of the input has been read, from 0 to 1. Unset while an input's size is not known. */
  readonly fraction: number | undefined;
  /** What it holds of the engine's memory now. */
  readonly memoryBytes: number;
  /** Every byte that it has written to spill files. */
  readonly spilledBytes: number;
  readonly elapsedMs: number;
}

export type OnProgress = (progress: Progress) => void;

/** One attempt at a query. */
interface Watched {
  readonly scope: { readonly signal: AbortSignal; readonly lastStep: unknown };
  readonly progress: Progress;
  stop(reason: unknown): Promise<void>;
}

const INTERVAL_MS = 100;

/** Calls the caller's `onProgress`, if there is one, through all the attempts at a query. */
export class ProgressReporter {
  /** The callback threw, so no other attempt would fare better. */
  hasFailed = false;
  /** The attempt is a first pass, whose rows are not the result's. */
  isInferring = false;
  readonly #onProgress: OnProgress | undefined;
  #watched: Watched | undefined;

  constructor(onProgress: OnProgress | undefined) {
    this.#onProgress = onProgress;
  }

  /** Reports until the attempt stops. A timer does it, since a merge can go on for long without a batch. */
  watch(attempt: Watched): void {
    if (this.#onProgress === undefined) return;
    const before = this.#watched;
    this.#watched = attempt;
    this.isInferring = false;
    const timer = setInterval(() => {
      // It is too late for a throw to stop the query, and "done" comes next.
      if (attempt.scope.lastStep) return;
      try {
        this.report();
      } catch (thrown) {
        void attempt.stop(thrown);
      }
    }, INTERVAL_MS).unref();
    attempt.scope.signal.addEventListener("abort", () => {
      clearInterval(timer);
      // An attempt that inspects another query goes on after that.
      if (before?.scope.signal.aborted === false) this.#watched = before;
    });
  }

  report(): void {
    this.#send(this.isInferring ? { phase: "inferring", rows: 0 } : {});
  }

  /** The attempt must be stopped straight after this. */
  finish(): void {
    this.#send({ phase: "done", fraction: 1 });
  }

  #send(overrides: Partial<Progress>): void {
    const onProgress = this.#onProgress;
    try {
      if (this.#watched) onProgress?.({ ...this.#watched.progress, ...overrides });
    } catch (thrown) {
      this.hasFailed = true;
      throw thrown;
    }
  }
}
