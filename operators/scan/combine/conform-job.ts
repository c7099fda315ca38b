import { type ColumnBuffers, offsetAt, readColumn } from "../../../columns/batch.ts";
import { BatchBuilder } from "../../../columns/batch-builder.ts";
import { bitmapBytes, OFFSET_BYTES } from "../../../columns/batch-size.ts";
import type { Conversion } from "../../../columns/conversions.ts";
import { gatherColumn } from "../../../columns/gather.ts";
import type { Slice } from "../../../columns/slices.ts";
import { type Storage, widthOf } from "../../../columns/storage.ts";
import { BYTES } from "../../../kernels/layout/storage.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";

/** How one column of the result is made from column `column` of a file's batches. */
export interface ConformedColumn {
  readonly conversion: Conversion;
  readonly column: number;
  readonly from: Storage;
  readonly to: Storage;
}

function nulls({ kernels }: Machine, builder: BatchBuilder, storage: Storage, rows: number): ColumnBuffers {
  const validity = builder.take(bitmapBytes(rows));
  const offsets = storage === BYTES ? builder.take((rows + 1) * OFFSET_BYTES) : 0;
  const values = builder.take(rows * widthOf(storage));
  kernels.fillBytes(validity, 0, builder.next - validity);
  return { validity, offsets, values };
}

/** Unset if a value would change. */
function conform(
  machine: Machine,
  builder: BatchBuilder,
  place: number,
  { conversion, column, from, to }: ConformedColumn,
  { batch, start, end }: Slice,
): ColumnBuffers | undefined {
  const { kernels } = machine;
  const rows = end - start;
  if (conversion.kind === "nulls") return nulls(machine, builder, to, rows);
  if (conversion.kind === "copy" || conversion.kind === "to text") {
    gatherColumn(machine, builder, place, { batch, column, start, storage: from }, 0, rows);
    const copy = readColumn(machine, builder.batch, place);
    if (conversion.kind === "copy") return copy;
    const isText = kernels.isUtf8(copy.values, offsetAt(machine, copy.offsets, rows));
    return isText && kernels.offsetsOnCharacterBoundaries(copy.offsets, rows, copy.values) ? copy : undefined;
  }

  const source = readColumn(machine, batch, column);
  const validity = source.validity && builder.take(bitmapBytes(rows));
  if (validity) kernels.copyBits(validity, source.validity, start, rows);
  const values = builder.take(rows * widthOf(to));
  const first = source.values + start * widthOf(from);
  let isExact: number;
  if (conversion.kind === "integers")
    isExact = kernels.convertIntegers(values, to, first, from, rows, conversion.factor);
  else if (conversion.kind === "to 128 bits")
    isExact = kernels.convertToDecimal128s(values, first, from, rows, conversion.addedDigits);
  else isExact = kernels.convertToFloat64s(values, first, from, rows);
  return isExact ? { validity, offsets: 0, values } : undefined;
}

interface Conforming {
  readonly columns: readonly ConformedColumn[];
  readonly rows: Slice;
  readonly output: Extent;
}

/** Gives the index of a column that has a value which its new type cannot hold, or -1. */
export const conformJob = defineJob("conform", (machine, { columns, rows, output }: Conforming): number => {
  const builder = new BatchBuilder(machine, output, columns.length);
  for (const [index, column] of columns.entries()) {
    const buffers = conform(machine, builder, index, column, rows);
    if (buffers === undefined) return index;
    builder.setColumn(index, buffers);
  }
  builder.finish(rows.end - rows.start);
  return -1;
});
