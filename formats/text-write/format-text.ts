import * as layout from "../../kernels/layout/text-write.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";

/** What all the jobs of one file share. */
export interface TextPlan {
  /** The type tree of a struct of the columns. */
  readonly tree: number;
  readonly powers: number;
  readonly delimiter: number;
  readonly escapes: number;
  readonly markedColumn: number;
  readonly hasOneColumn: boolean;
}

/** Rows that are still to be formatted. */
export interface RowsLeft {
  readonly batch: number;
  readonly row: number;
  readonly endRow: number;
  /** How much of the first row's text has been given already. */
  readonly skip: number;
}

interface FormatText {
  readonly plan: TextPlan;
  readonly rows: RowsLeft;
  readonly block: Extent;
}

/** Formats rows until the block is full, which may be in the middle of one. */
export const formatTextJob = defineJob(
  "formatText",
  (machine, { plan, rows, block }: FormatText): { text: Extent; left: RowsLeft } => {
    const printer = block.address;
    machine.setU32(printer + layout.PRINTER_END, printer + block.size);
    machine.setU32(printer + layout.PRINTER_POWERS, plan.powers);
    machine.setU32(printer + layout.PRINTER_DELIMITER, plan.delimiter);
    machine.setU32(printer + layout.PRINTER_ESCAPES, plan.escapes);
    machine.setU32(printer + layout.PRINTER_MARKED_COLUMN, plan.markedColumn);
    machine.setU32(printer + layout.PRINTER_DROPS_POINT, 1);
    machine.setU32(printer + layout.PRINTER_HAS_ONE_COLUMN, Number(plan.hasOneColumn));
    machine.view.setFloat64(printer + layout.PRINTER_SKIP, rows.skip, true);
    const row = machine.kernels.printRows(printer, plan.tree, rows.batch, rows.row, rows.endRow);
    const address = printer + layout.PRINTER_TEXT;
    return {
      text: { address, size: machine.getU32(printer + layout.PRINTER_END) - address },
      left: { ...rows, row, skip: machine.view.getFloat64(printer + layout.PRINTER_SKIP, true) },
    };
  },
);
