// Sorts and aggregates both turn chunks of input into ordered runs, keep those in memory while there is room, and
// merge them. They differ only in how they arrange a set of rows, which a `RunPlan` tells.
//
// A merge uses runs up from the front as it delivers their rows. So it can stop after any round, and what is left of
// each run is again a run.

import type { Batch } from "../../columns/batch.ts";
import type { Key } from "../../columns/keys.ts";
import type { Schema } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { total } from "../../memory/sizes.ts";
import { spillCorruptError } from "../../spill/spill-space.ts";
import type { SpilledRun } from "../../spill/spill-writer.ts";
import type { RunJobs } from "./run-tasks.ts";

export class MemoryRun {
  readonly batches: Batch[];
  /** The rows of the first batch that are used up. */
  skip = 0;

  constructor(batches: Batch[]) {
    this.batches = batches;
  }

  get rows(): number {
    return total(this.batches, ({ rows }) => rows) - this.skip;
  }

  get bytes(): number {
    return total(this.batches, ({ block }) => block.size);
  }

  dropFirstBatch(): void {
    this.batches.shift()?.block.release();
    this.skip = 0;
  }

  discard(): void {
    for (const { block } of this.batches.splice(0)) block.release();
    this.skip = 0;
  }
}

export class DiskRun {
  readonly spilled: SpilledRun;
  /** Where the first batch lies in the file. */
  position: number;
  /** The rows of the first batch that are used up. */
  skip = 0;
  #rowsFromPosition: number;

  constructor(spilled: SpilledRun) {
    this.spilled = spilled;
    this.position = spilled.start;
    this.#rowsFromPosition = spilled.rows;
  }

  get rows(): number {
    return this.#rowsFromPosition - this.skip;
  }

  dropFirstBatch(rows: number, nextPosition: number): void {
    this.position = nextPosition;
    this.skip = 0;
    this.#rowsFromPosition -= rows;
    const atEnd = nextPosition === this.spilled.end;
    if (atEnd ? this.#rowsFromPosition !== 0 : this.#rowsFromPosition <= 0) {
      const problem = `a run does not have the ${this.spilled.rows} rows that were written`;
      throw spillCorruptError(this.spilled.folder, nextPosition, problem);
    }
    if (atEnd) this.discard();
  }

  discard(): void {
    this.#rowsFromPosition = this.skip;
    this.spilled.release();
  }
}

export type Run = MemoryRun | DiskRun;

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
  /** The order of a run. The tasks may settle on another, of no more keys, before they make the first. */
  readonly keys: readonly Key[];
  readonly jobs: RunJobs<Spec>;
  readonly spec: Spec;
  /** Rows with equal keys become one, so a run holds each key once and a merge brings all its rows into one round. */
  readonly combinesRows?: boolean;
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
