import { writeColumn, writeHeader } from "../../columns/batch.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { DecodedBatch } from "./decoder.ts";

/**
 * Makes a pool batch of a body that was written from one, and copies nothing. The header goes to `batch`,
 * below the body: the message's own head always has room for it.
 */
export function pointBatchAtBody(machine: Machine, batch: number, decoded: DecodedBatch): void {
  const { batch: message, arrays, body } = decoded;
  let columnCount = 0;
  for (const array of arrays) {
    if (array === undefined) continue;
    writeColumn(machine, batch, columnCount++, {
      validity: array.nullCount > 0 ? body + array.validity.offset : 0,
      offsets: array.format.kind === "offsets" ? body + array.offsets.offset : 0,
      values: body + array.values.offset,
    });
  }
  writeHeader(machine, batch, { rows: message.rows, columnCount, bytes: body + message.bodyBytes - batch });
}
