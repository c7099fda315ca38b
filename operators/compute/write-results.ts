import { type ColumnBuffers, offsetAt } from "../../columns/batch.ts";
import type { BatchBuilder } from "../../columns/batch-builder.ts";
import { bitmapBytes, OFFSET_BYTES } from "../../columns/batch-size.ts";
import type { Selection } from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/storage.ts";
import type { Evaluator } from "../../functions/evaluate/evaluator.ts";
import { SPAN_LENGTH } from "../../kernels/layout/cells.ts";
import type { Machine } from "../../runtime/machine.ts";

/** `packValidity` stores whole words. */
const BITMAP_SLACK = 4;

/** Makes a column of each of the evaluator's results, all of which have a fixed width. */
export function writeFixedResults(
  machine: Machine,
  evaluator: Evaluator,
  selection: Selection,
  storages: readonly Storage[],
  builder: BatchBuilder,
): ColumnBuffers[] {
  const { kernels } = machine;
  const columns = storages.map((storage) => ({
    bitmap: builder.take(bitmapBytes(selection.rows) + BITMAP_SLACK),
    values: builder.take(selection.rows * widthOf(storage)),
    nulls: 0,
  }));
  for (let from = 0; from < selection.rows; ) {
    const rows = evaluator.evaluate(selection, from);
    for (const [index, column] of columns.entries()) {
      const { form, values, validity } = evaluator.results[index];
      const storage = storages[index];
      kernels.narrowFromVector(
        column.values + from * widthOf(storage),
        storage,
        values,
        form,
        validity,
        rows,
      );
      column.nulls += kernels.packValidity(column.bitmap, from, validity, rows);
    }
    from += rows;
  }
  return columns.map(({ bitmap, values, nulls }) => ({
    validity: nulls > 0 ? bitmap : 0,
    offsets: 0,
    values,
  }));
}

/** The strings did not fit. They took this many bytes for that many rows, the one that was too long included. */
interface Overrun {
  readonly rows: number;
  readonly bytes: number;
}

/** Makes a column of the evaluator's one result, which is spans, and leaves `keptBytes` of the block free. */
export function writeStringResult(
  machine: Machine,
  evaluator: Evaluator,
  selection: Selection,
  builder: BatchBuilder,
  keptBytes: number,
): ColumnBuffers | Overrun {
  const { kernels } = machine;
  const bitmap = builder.take(bitmapBytes(selection.rows) + BITMAP_SLACK);
  const offsets = builder.take((selection.rows + 1) * OFFSET_BYTES);
  const { address: bytes, size } = builder.rest;
  const capacity = Math.max(size - keptBytes, 0);
  let nulls = 0;
  machine.setU32(offsets, 0);
  for (let from = 0; from < selection.rows; ) {
    const rows = evaluator.evaluate(selection, from);
    const [{ values, validity, width }] = evaluator.results;
    const added = kernels.appendSpans(offsets + from * OFFSET_BYTES, bytes, capacity, values, validity, rows);
    if (added < rows) {
      const tooLong = machine.getU32(values + added * width + SPAN_LENGTH);
      return { rows: from + added + 1, bytes: offsetAt(machine, offsets, from + added) + tooLong };
    }
    nulls += kernels.packValidity(bitmap, from, validity, rows);
    from += rows;
  }
  builder.take(offsetAt(machine, offsets, selection.rows));
  return { validity: nulls > 0 ? bitmap : 0, offsets, values: bytes };
}
