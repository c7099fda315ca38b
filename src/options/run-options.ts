// The options that every way of running a query takes.

import type { RowOptions } from "../../columns/to-values.ts";
import type { OnProgress } from "../execution/stats.ts";
import { checkChoice, checkOptions, invalid } from "./check.ts";

export interface RunOptions {
  /**
   * Stops the query, which then rejects with the signal's reason. Any number of queries can share one. A write that is
   * already at its last rename is not stopped, and resolves.
   */
  readonly signal?: AbortSignal;
  /**
   * Called about ten times a second, and once more at the end. If it throws, the query fails with that error,
   * though a throw at `"done"` does not take back a file that is whole and in place by then.
   *
   * It is called on the calling thread, even while no row comes, and never after the run has settled. It is not
   * awaited, and does not keep Node alive. A short phase may go unreported.
   *
   * @example
   * await query.write("sorted.parquet", { onProgress: ({ phase, fraction }) => console.log(phase, fraction) });
   */
  readonly onProgress?: OnProgress;
}

export interface RowsOptions extends RunOptions, RowOptions {}

export function checkRunOptions(method: string, options: RunOptions, more: readonly string[] = []): void {
  checkOptions(`${method}()`, options, ["signal", "onProgress", ...more]);
  const { signal, onProgress } = options;
  if (signal !== undefined && typeof signal?.addEventListener !== "function") {
    throw invalid("signal", "an AbortSignal", signal);
  }
  if (onProgress !== undefined && typeof onProgress !== "function") {
    throw invalid("onProgress", "a function", onProgress);
  }
}

export function checkRowsOptions(method: string, options: RowsOptions): void {
  checkRunOptions(method, options, ["int64", "decimal", "timestamp"]);
  checkChoice("int64", options.int64, ["number", "bigint"]);
  checkChoice("decimal", options.decimal, ["string", "number"]);
  checkChoice("timestamp", options.timestamp, ["date", "string"]);
}
