import { RowFitter } from "../columns/fit-rows.ts";
import type { Selection } from "../columns/selection.ts";
import { defineJob } from "../runtime/job.ts";
import { readCounter } from "./disk-quota.ts";
import { type WriteInput, writeBatch } from "./write-job.ts";

/** A selection whose rows are in parts, one after another. */
export interface Parts {
  readonly selection: Selection;
  /** The row past each part. */
  readonly ends: readonly number[];
  /** A batch takes no more than this, unless it is one row. The workspace must suit that row. */
  readonly batchBytes: number;
  readonly batchRows: number;
}

export interface WrittenBatch {
  readonly part: number;
  /** In the file. */
  readonly position: number;
  readonly rows: number;
  /** A block of this size holds it. */
  readonly bytes: number;
}

type PartsInput = Parts & Pick<WriteInput, "format" | "tail" | "workspace">;

export const writePartsJob = defineJob("writeParts", (machine, input: PartsInput): WrittenBatch[] => {
  const batches: WrittenBatch[] = [];
  const fitter = new RowFitter(machine, input.selection);
  let from = 0;
  for (const [part, end] of input.ends.entries()) {
    while (from < end) {
      const { rows, bytes } = fitter.fitOrOne(from, input.batchBytes, Math.min(end, from + input.batchRows));
      batches.push({ part, position: readCounter(input.tail.fileCounter), rows, bytes });
      writeBatch(machine, input, from, rows);
      from += rows;
    }
  }
  return batches;
});
