import type { Batch, ColumnBuffers } from "../../../columns/batch.ts";
import { BatchBuilder } from "../../../columns/batch-builder.ts";
import { batchBytesFor, bitmapBytes, maxBatchRows, OFFSET_BYTES } from "../../../columns/batch-size.ts";
import { stringBytes } from "../../../columns/fit-rows.ts";
import { gatherColumn } from "../../../columns/gather.ts";
import { type Storage, widthOf } from "../../../columns/storage.ts";
import { total } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { reserveOutput } from "../../batches/reserve-output.ts";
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

/** Copies a batch with its keys beside it, as several if it outgrows one, and releases it. */
export async function* addKeys(
  context: OperatorContext,
  { block: source, rows: count }: Batch,
  fillings: readonly Filling[],
): AsyncGenerator<Batch> {
  const { machine } = context.scope;
  const { batchBytes } = context.sizing;
  const storages = fillings.map(({ storage }) => storage);
  const copied = (filling: Filling & { column: number }) => ({ batch: source.address, start: 0, ...filling });
  const own = {
    rows: count,
    columns: fillings.flatMap((filling) => ("column" in filling ? copied(filling) : [])),
  };
  const keyBytes = total(fillings, (filling) =>
    "value" in filling && widthOf(filling.storage) === 0 ? (filling.value?.length ?? 0) : 0,
  );
  for (let from = 0; from < count; ) {
    const bytesFor = (rows: number): number =>
      batchBytesFor(storages, rows, rows * keyBytes + stringBytes(machine, own, from, rows));
    let rows = Math.min(count - from, maxBatchRows(storages, batchBytes));
    while (rows > 1 && bytesFor(rows) > batchBytes) rows = Math.ceil(rows / 2);

    const block = await reserveOutput(context, bytesFor(rows), "a row with its partition's keys");
    const builder = new BatchBuilder(machine, block, fillings.length);
    for (const [place, filling] of fillings.entries()) {
      if ("column" in filling) gatherColumn(machine, builder, place, copied(filling), from, rows);
      else builder.setColumn(place, repeat(machine, builder, filling.storage, filling.value, rows));
    }
    builder.finish(rows);
    from += rows;
    yield { block, rows };
  }
  source.release();
}
