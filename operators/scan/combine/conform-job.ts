import { type ColumnBuffers, offsetAt, readColumn } from "../../../columns/batch.ts";
import { BatchBuilder } from "../../../columns/batch-builder.ts";
import { bitmapBytes, OFFSET_BYTES } from "../../../columns/batch-size.ts";
import type { Conversion } from "../../../columns/conversions.ts";
import { gatherColumn } from "../../../columns/gather.ts";
import type { Slice } from "../../../columns/slices.ts";
import { type Storage, widthOf } from "../../../columns/storage.ts";
import { WRITE_SLACK } from "../../../kernels/layout/batch.ts";
import { BYTES } from "../../../kernels/layout/storage.ts";
import * as vectors from "../../../kernels/layout/vectors.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { defineJob } from "../../../runtime/job.ts";
import type { Machine } from "../../../runtime/machine.ts";

/** How one column of the result is made from column `column` of a file's batches. */
export interface ConformedColumn {
  readonly conversion: Conversion;
  readonly column: number;
  readonly from: Storage;
  readonly to: Storage;
  /** For a nested column that changes: where the kernel's state is, and what `planReshape` gave. */
  readonly reshape?: { readonly state: number; readonly tree: number; readonly origins: number };
}

/** With the fault of one row. */
export const RESHAPE_STATE_BYTES = vectors.STATE_FAULTS + 1;

/** A value would change, or nested values have grown by more than was allowed for. */
type Failure = "misfit" | "full";

function nulls({ kernels }: Machine, builder: BatchBuilder, storage: Storage, rows: number): ColumnBuffers {
  const validity = builder.take(bitmapBytes(rows));
  const offsets = storage === BYTES ? builder.take((rows + 1) * OFFSET_BYTES) : 0;
  const values = builder.take(rows * widthOf(storage));
  kernels.fillBytes(validity, 0, builder.next - validity);
  return { validity, offsets, values };
}

function copyValidity(
  { kernels }: Machine,
  builder: BatchBuilder,
  source: ColumnBuffers,
  { start, end }: Slice,
): number {
  const validity = source.validity && builder.take(bitmapBytes(end - start));
  if (validity) kernels.copyBits(validity, source.validity, start, end - start);
  return validity;
}

function reshapeRows(
  machine: Machine,
  builder: BatchBuilder,
  column: number,
  { state, tree, origins }: NonNullable<ConformedColumn["reshape"]>,
  slice: Slice,
  spare: { bytes: number },
): ColumnBuffers | Failure {
  const { batch, start, end } = slice;
  const source = readColumn(machine, batch, column);
  const validity = copyValidity(machine, builder, source, slice);
  const offsets = builder.take((end - start + 1) * OFFSET_BYTES);
  const room =
    offsetAt(machine, source.offsets, end) - offsetAt(machine, source.offsets, start) + spare.bytes;
  machine.kernels.fillBytes(state, 0, RESHAPE_STATE_BYTES);
  machine.setU32(state + vectors.STATE_HEAP_NEXT, builder.next);
  machine.setU32(state + vectors.STATE_HEAP_END, builder.next + room + WRITE_SLACK);
  machine.kernels.reshapeColumn(state, offsets, batch, column, start, end - start, tree, origins);
  if (machine.getU32(state + vectors.STATE_HAS_FAULTS)) return "misfit";
  if (machine.getU32(state + vectors.STATE_HEAP_IS_FULL)) return "full";
  const bytes = offsetAt(machine, offsets, end - start);
  spare.bytes = room - bytes;
  return { validity, offsets, values: builder.take(bytes) };
}

function conform(
  machine: Machine,
  builder: BatchBuilder,
  place: number,
  { conversion, column, from, to }: ConformedColumn,
  slice: Slice,
): ColumnBuffers | Failure {
  const { kernels } = machine;
  const { batch, start, end } = slice;
  const rows = end - start;
  if (conversion.kind === "nulls") return nulls(machine, builder, to, rows);
  if (conversion.kind === "copy" || conversion.kind === "to text") {
    gatherColumn(machine, builder, place, { batch, column, start, storage: from }, 0, rows);
    const copy = readColumn(machine, builder.batch, place);
    if (conversion.kind === "copy") return copy;
    const isText = kernels.isUtf8(copy.values, offsetAt(machine, copy.offsets, rows));
    return isText && kernels.offsetsOnCharacterBoundaries(copy.offsets, rows, copy.values) ? copy : "misfit";
  }

  const source = readColumn(machine, batch, column);
  const validity = copyValidity(machine, builder, source, slice);
  const values = builder.take(rows * widthOf(to));
  const first = source.values + start * widthOf(from);
  let isExact: number;
  if (conversion.kind === "integers")
    isExact = kernels.convertIntegers(values, to, first, from, rows, conversion.factor);
  else if (conversion.kind === "to 128 bits")
    isExact = kernels.convertToDecimal128s(values, first, from, rows, conversion.addedDigits);
  else isExact = kernels.convertToFloat64s(values, first, from, rows);
  return isExact ? { validity, offsets: 0, values } : "misfit";
}

interface Conforming {
  readonly columns: readonly ConformedColumn[];
  readonly rows: Slice;
  readonly output: Extent;
  /** How much of the output is there for nested values to grow into. */
  readonly spareBytes: number;
}

/** Gives the column that it failed at, if it did. */
export const conformJob = defineJob(
  "conform",
  (machine, { columns, rows, output, spareBytes }: Conforming) => {
    const builder = new BatchBuilder(machine, output, columns.length);
    const spare = { bytes: spareBytes };
    for (const [index, column] of columns.entries()) {
      const result = column.reshape
        ? reshapeRows(machine, builder, column.column, column.reshape, rows, spare)
        : conform(machine, builder, index, column, rows);
      if (typeof result === "string") return { failure: result, column: index };
      builder.setColumn(index, result);
    }
    builder.finish(rows.end - rows.start);
    return undefined;
  },
);
