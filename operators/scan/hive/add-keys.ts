import type { Batch, ColumnBuffers } from "../../../columns/batch.ts";
import { BatchBuilder } from "../../../columns/batch-builder.ts";
import { batchBytesFor, bitmapBytes, maxBatchRows, OFFSET_BYTES } from "../../../columns/batch-size.ts";
import { type Fit, stringBytes } from "../../../columns/fit-rows.ts";
import { gatherColumn } from "../../../columns/gather.ts";
import type { RangeColumn } from "../../../columns/selection.ts";
import { type Storage, widthOf } from "../../../columns/storage.ts";
import { total } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { OperatorContext } from "../../operator.ts";
import type { KeyValue } from "./key-values.ts";

/** Where a column of the result comes from: a column of the file's batch, or one value for all its rows. */
export type Filling = { readonly storage: Storage } & (
  | { readonly column: number }
  | { readonly value: KeyValue }
);

function repeat(
  machine: Machine,
  builder: BatchBuilder,
  storage: Storage,
  value: KeyValue,
  rows: number,
): ColumnBuffers {
  const width = value?.length ?? widthOf(storage);
  const validity = value ? 0 : builder.take(bitmapBytes(rows));
  const offsets = widthOf(storage) === 0 ? builder.take((rows + 1) * OFFSET_BYTES) : 0;
  const values = builder.take(rows * width);
  if (value === null) {
    machine.kernels.fillBytes(validity, 0, builder.next - validity);
    return { validity, offsets, values };
  }
  if (width > 0) Buffer.from(machine.view.buffer, values, rows * width).fill(value);
  if (offsets) {
    const starts = new Uint32Array(machine.view.buffer, offsets, rows + 1);
    for (let row = 0; row <= rows; row++) starts[row] = row * width;
  }
  return { validity, offsets, values };
}

function rangeOf({ block }: Batch, { column, storage }: { column: number; storage: Storage }): RangeColumn {
  return { batch: block.address, start: 0, column, storage };
}

/** How many of the rows from `from` on make the next batch. */
function fit(
  machine: Machine,
  batch: Batch,
  fillings: readonly Filling[],
  from: number,
  batchBytes: number,
): Fit {
  const storages = fillings.map(({ storage }) => storage);
  const columns = fillings.flatMap((filling) => ("column" in filling ? rangeOf(batch, filling) : []));
  const keyBytes = total(fillings, (filling) =>
    "value" in filling && widthOf(filling.storage) === 0 ? (filling.value?.length ?? 0) : 0,
  );
  const bytesFor = (rows: number): number =>
    batchBytesFor(storages, rows, rows * keyBytes + stringBytes(machine, { rows, columns }, from, rows));
  let rows = Math.min(batch.rows - from, maxBatchRows(storages, batchBytes));
  while (rows > 1 && bytesFor(rows) > batchBytes) rows = Math.ceil(rows / 2);
  return { rows, bytes: bytesFor(rows) };
}

/** Copies each batch with its keys beside it, as several if it outgrows one. Its minimum is one batch. */
export async function* addKeys(
  { scope, reservation, sizing: { batchBytes } }: OperatorContext,
  batches: AsyncIterable<Batch>,
  fillingsOfLatest: () => readonly Filling[],
): AsyncGenerator<Batch> {
  const { machine } = scope;
  // The scan shares this reservation, and would read ahead into any part of the minimum that is free.
  let keptFree = reservation.tryTake(batchBytes);
  for await (const batch of batches) {
    const fillings = fillingsOfLatest();
    for (let from = 0; from < batch.rows; ) {
      const { rows, bytes } = fit(machine, batch, fillings, from, batchBytes);
      let block = reservation.tryReserve(bytes);
      if (block === undefined) {
        keptFree?.release();
        keptFree = undefined;
        block = await reservation.reserve(bytes, "a row with its partition's keys");
        scope.signal.throwIfAborted();
      }
      const builder = new BatchBuilder(machine, block, fillings.length);
      for (const [place, filling] of fillings.entries()) {
        if ("column" in filling) gatherColumn(machine, builder, place, rangeOf(batch, filling), from, rows);
        else builder.setColumn(place, repeat(machine, builder, filling.storage, filling.value, rows));
      }
      builder.finish(rows);
      from += rows;
      if (from === batch.rows) batch.block.release();
      yield { block, rows };
      keptFree ??= reservation.tryTake(batchBytes);
    }
  }
  keptFree?.release();
}
