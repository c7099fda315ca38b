// A source of rows that the query itself spells out.

import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  type ColumnBuffers,
  maxBatchRows,
  OFFSET_BYTES,
} from "../columns/batch.ts";
import { type Schema, type Storage, storagesOf, widthOf } from "../columns/types.ts";
import type { Value } from "../functions/expression.ts";
import { BYTES, F32, F64 } from "../kernels/layout/batch.ts";
import { blockSize, KiB, total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { Pace } from "../runtime/waiting.ts";
import { reserveOutput } from "./batches.ts";
import type { Operator, Sizing } from "./operator.ts";

/** Values are written one by one on the calling thread, which a larger batch would hold up. */
const MOST_BATCH_BYTES = 64 * KiB;

function lengthOf(value: Value): number {
  return value instanceof Uint8Array ? value.length : 0;
}

function writeFixed(view: DataView, at: number, storage: Storage, value: Value): void {
  const width = widthOf(storage);
  if (storage === F64) view.setFloat64(at, Number(value), true);
  else if (storage === F32) view.setFloat32(at, Number(value), true);
  else if (width === 1) view.setUint8(at, Number(value));
  else if (width === 2) view.setUint16(at, Number(value), true);
  else if (width === 4) view.setUint32(at, Number(value), true);
  else {
    const whole = typeof value === "bigint" ? value : 0n;
    view.setBigUint64(at, whole, true);
    if (width === 16) view.setBigUint64(at + 8, whole >> 64n, true);
  }
}

function writeValidity(machine: Machine, builder: BatchBuilder, values: readonly Value[]): number {
  if (!values.includes(null)) return 0;
  const bytes = bitmapBytes(values.length);
  const bits = machine.bytes(builder.take(bytes), bytes).fill(0);
  for (const [row, value] of values.entries()) if (value !== null) bits[row >> 3] |= 1 << (row & 7);
  return bits.byteOffset;
}

export function writeValues(
  machine: Machine,
  builder: BatchBuilder,
  storage: Storage,
  values: readonly Value[],
): ColumnBuffers {
  const validity = writeValidity(machine, builder, values);
  if (storage !== BYTES) {
    const width = widthOf(storage);
    const address = builder.take(values.length * width);
    for (const [row, value] of values.entries())
      writeFixed(machine.view, address + row * width, storage, value);
    return { validity, offsets: 0, values: address };
  }
  const offsets = builder.take((values.length + 1) * OFFSET_BYTES);
  const length = total(values, lengthOf);
  const bytes = machine.bytes(builder.take(length), length);
  let end = 0;
  machine.setU32(offsets, end);
  for (const [row, value] of values.entries()) {
    if (value instanceof Uint8Array) bytes.set(value, end);
    end += lengthOf(value);
    machine.setU32(offsets + (row + 1) * OFFSET_BYTES, end);
  }
  return { validity, offsets, values: bytes.byteOffset };
}

/** Rows of constants, given as a list of `rows` values for each column. */
export function valuesOperator(
  schema: Schema,
  rows: number,
  columns: readonly (readonly Value[])[],
): Operator {
  const storages = storagesOf(schema);
  const stringsIn = (row: number): number => total(columns, (values) => lengthOf(values[row]));
  const allStrings = total(columns, (values) => total(values, lengthOf));
  const capacityFor = ({ batchBytes }: Sizing): number =>
    Math.min(batchBytes, MOST_BATCH_BYTES, batchBytesFor(storages, rows, allStrings));

  /** A batch takes its first row, however large. */
  function fit(from: number, sizing: Sizing): { end: number; bytes: number } {
    const capacity = capacityFor(sizing);
    const last = Math.min(rows, from + maxBatchRows(storages, sizing.batchBytes));
    let strings = stringsIn(from);
    let end = from + 1;
    for (; end < last; end++) {
      const more = strings + stringsIn(end);
      if (batchBytesFor(storages, end + 1 - from, more) > capacity) break;
      strings = more;
    }
    return { end, bytes: batchBytesFor(storages, end - from, strings) };
  }

  return {
    name: "Values",
    detail: rows === 1 ? "1 row" : `${rows} rows`,
    schema,
    inputs: [],
    minimumBytes: (sizing) => blockSize(capacityFor(sizing)),
    async *run(context) {
      const { machine } = context.scope;
      const pace = new Pace();
      for (let from = 0; from < rows; ) {
        await pace.giveTurnIfOwed();
        const { end, bytes } = fit(from, context.sizing);
        const block = await reserveOutput(context, bytes, "one row");
        const builder = new BatchBuilder(machine, block, storages.length);
        for (const [column, storage] of storages.entries())
          builder.setColumn(column, writeValues(machine, builder, storage, columns[column].slice(from, end)));
        builder.finish(end - from);
        yield { block, rows: end - from };
        from = end;
      }
    },
  };
}
