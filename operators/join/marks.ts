// On a side with singles, each row has a mark that says whether it has matched. The marks are a last column, and so
// spill with their rows. This step adds them without a copy: its batch is a header over the columns of its input.

import { headerBytes, readColumn, SCATTERED_BATCH, writeColumn, writeHeader } from "../../columns/batch.ts";
import { arrayBytes, pieceSize } from "../../memory/arena.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { PartCode } from "../../runtime/task.ts";

export function markingBytes(columns: number, rows: number): number {
  return blockSize(pieceSize(headerBytes(columns)) + arrayBytes(rows, 1));
}

/** Its spec is the number of the input's columns. */
export const markStep: PartCode<number> = {
  name: "mark",
  open: ({ machine, work: { address } }, columns, next) => ({
    push(batch, rows) {
      const values = address + pieceSize(headerBytes(columns + 1));
      for (let column = 0; column < columns; column++)
        writeColumn(machine, address, column, readColumn(machine, batch, column));
      writeColumn(machine, address, columns, { validity: 0, offsets: 0, values });
      writeHeader(machine, address, { rows, columnCount: columns + 1, bytes: SCATTERED_BATCH });
      machine.kernels.fillBytes(values, 0, rows);
      return next.push(address, rows);
    },
  }),
};
