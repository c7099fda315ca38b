import type { Key } from "../../columns/keys.ts";
import type { Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { MemoryRun } from "./run.ts";
import type { RunJobs } from "./run-jobs.ts";

/** Only the first `count` rows of each group are wanted. */
export interface Quota {
  /** The first of the run's keys. With none, all the rows are one group. */
  readonly groupKeys: readonly Key[];
  readonly count: number;
}

/** Describes an operator that turns chunks of its input into ordered runs, and merges those. */
export interface RunPlan<Spec = unknown> {
  readonly runSchema: Schema;
  /** Before its codes are turned into strings. */
  readonly outputSchema: Schema;
  /** For each column of a run whose values are copied from the input, the input's column. */
  readonly copiedColumns: readonly number[];
  /** The input's columns that come first in the output, if a row counts only towards those with its values. */
  readonly groupColumns?: readonly number[];
  /** The order of a run. */
  readonly keys: readonly Key[];
  readonly jobs: RunJobs<Spec>;
  readonly spec: Spec;
  /**
   * Set if rows with equal keys become one, so that a run holds each key once and a merge must bring all
   * of a key's rows into one round. Estimates how many rows merging these runs would give.
   */
  readonly estimateCombinedRows?: (machine: Machine, runs: readonly MemoryRun[]) => number;
  /** Set if the jobs keep to a quota in the rows that they see. The runs then have the input's columns. */
  readonly quota?: Quota | undefined;
  /** A run of more rows ends the query at once, with `TooManyGroups`. */
  readonly mostGroups?: number | undefined;
}

export class TooManyGroups extends SpillwayError {
  constructor() {
    super("INVALID_QUERY", "There are too many groups.");
  }
}

/** Fewer rows are not worth a job. */
const LEAST_ROWS_TO_CUT = 1024;

/** Where only the first rows of all are wanted, there is no reason to hold more than this many at once. */
export function rowsWorthCutting({ quota }: RunPlan): number {
  return quota?.groupKeys.length === 0 ? Math.max(3 * quota.count, LEAST_ROWS_TO_CUT) : Infinity;
}
