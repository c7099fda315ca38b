import { RowFitter } from "../columns/fit-rows.ts";
import { selectRange } from "../columns/selection.ts";
import type { Slice } from "../columns/slices.ts";
import { defineJob } from "../runtime/job.ts";
import { readCounter } from "./disk-quota.ts";
import type { SpilledPage } from "./page-index.ts";
import { type WriteInput, writeBatch } from "./write-job.ts";

export interface Pages {
  readonly slices: readonly Slice[];
  /** The number of the first slice's first row. */
  readonly firstRow: number;
  /** A page takes no more than this, unless it is one row. The workspace must suit that row. */
  readonly pageBytes: number;
}

export const writePagesJob = defineJob(
  "writePages",
  (
    machine,
    { slices, firstRow, pageBytes, ...to }: Pages & Pick<WriteInput, "format" | "tail" | "workspace">,
  ) => {
    const pages: SpilledPage[] = [];
    for (const slice of slices) {
      const selection = selectRange(slice, to.format.storages);
      const fitter = new RowFitter(machine, selection);
      for (let from = 0; from < selection.rows; ) {
        const { rows, bytes } = fitter.fitOrOne(from, pageBytes);
        pages.push({ firstRow, rows, position: readCounter(to.tail.fileCounter), bytes });
        writeBatch(machine, { selection, ...to }, from, rows);
        from += rows;
        firstRow += rows;
      }
    }
    return pages;
  },
);
