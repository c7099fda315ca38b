// The step after a scan that converts its batches to the table's columns and types. A value that would change is an
// error.

import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  type ColumnBuffers,
  maxBatchRows,
  OFFSET_BYTES,
  offsetAt,
  readColumn,
} from "../../../columns/batch.ts";
import type { Conversion } from "../../../columns/conversions.ts";
import { gatherColumn, stringBytes } from "../../../columns/gather.ts";
import type { Slice } from "../../../columns/selection.ts";
import { selectRange } from "../../../columns/selection.ts";
import { type Storage, widthOf } from "../../../columns/types.ts";
import { BYTES, WRITE_SLACK } from "../../../kernels/layout/batch.ts";
import * as vectors from "../../../kernels/layout/vectors.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { Arena } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { Consumer, PartCode, PartContext, Work } from "../../../runtime/task.ts";

/** How one column of the result is made from column `column` of a file's batches. */
export interface ConformedColumn {
  readonly conversion: Conversion;
  readonly column: number;
  readonly from: Storage;
  readonly to: Storage;
  /** For a nested column that changes: what `planReshape` gave. */
  readonly reshape: { readonly data: Uint8Array; readonly originsOffset: number } | undefined;
}

export interface ConformSpec {
  readonly columns: readonly ConformedColumn[];
  readonly foundStorages: readonly Storage[];
  readonly batchBytes: number;
}

/** A value of this column would change. */
export interface FailedConversion {
  readonly column: number;
  readonly input: number;
}

/** Where the kernel's state is, and a column's `reshape`. */
interface StoredReshape {
  readonly state: number;
  readonly tree: number;
  readonly origins: number;
}

/** With the fault of one row. */
export const RESHAPE_STATE_BYTES = vectors.STATE_FAULTS + 1;
/** The part by which nested values are first taken to grow. It doubles whenever they grow by more. */
const FIRST_GROWTH = 1 / 2;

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
  { state, tree, origins }: StoredReshape,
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

function openConform(context: PartContext, spec: ConformSpec, next: Consumer): Consumer {
  const { machine } = context;
  const { columns, foundStorages, batchBytes } = spec;
  const storages = columns.map(({ to }) => to);
  const work = new Arena(context.work);
  const state = work.take(RESHAPE_STATE_BYTES);
  const reshapes = columns.map(({ reshape }) => {
    if (reshape === undefined) return undefined;
    const tree = work.take(reshape.data.length);
    machine.bytes(tree, reshape.data.length).set(reshape.data);
    return { state, tree, origins: tree + reshape.originsOffset };
  });
  const usual = work.rest;
  let growth = reshapes.some(Boolean) ? FIRST_GROWTH : 0;

  /** Gives the column that it failed at, if it did. */
  function write(rows: Slice, output: Extent, spareBytes: number): [Failure, number] | undefined {
    const builder = new BatchBuilder(machine, output, columns.length);
    const spare = { bytes: spareBytes };
    for (const [index, column] of columns.entries()) {
      const reshape = reshapes[index];
      const result = reshape
        ? reshapeRows(machine, builder, column.column, reshape, rows, spare)
        : conform(machine, builder, index, column, rows);
      if (typeof result === "string") return [result, index];
      builder.setColumn(index, result);
    }
    builder.finish(rows.end - rows.start);
    return undefined;
  }

  function* push(batch: number, end: number): Work {
    for (let start = 0; start < end; ) {
      const all = selectRange({ batch, start, end }, foundStorages);
      const stringsOf = (count: number): number => stringBytes(machine, all, 0, count);
      const spareOf = (count: number): number => Math.ceil((stringsOf(count) + count) * growth);
      const bytesOf = (count: number): number =>
        batchBytesFor(storages, count, stringsOf(count) + spareOf(count));
      let rows = Math.min(all.rows, maxBatchRows(storages, batchBytes));
      while (rows > 1 && bytesOf(rows) > batchBytes) rows = Math.ceil(rows / 2);

      const bytes = bytesOf(rows);
      const output =
        bytes <= usual.size ? usual : yield* context.reserve({ bytes, purpose: "converting a long row" });
      const [failure, column = 0] = write({ batch, start, end: start + rows }, output, spareOf(rows)) ?? [];
      if (failure === "misfit")
        yield* context.ask({ column, input: context.input } satisfies FailedConversion);
      if (failure) growth *= 2;
      else {
        start += rows;
        yield* next.push(output.address, rows);
      }
      if (output !== usual) context.release(output);
      if (start < end) yield* context.checkpoint();
    }
  }

  return { push };
}

/** The task half. Its calling half is `conformed` in combine-sources.ts. */
export const conformStep: PartCode<ConformSpec> = { name: "conform", open: openConform };
