// Partition keys are one step after the source of any format: it asks which file a batch came from, and copies the
// batch with that file's keys beside it. `filename` is one more key.

import {
  BatchBuilder,
  batchBytesFor,
  bitmapBytes,
  type ColumnBuffers,
  maxBatchRows,
  OFFSET_BYTES,
} from "../../../columns/batch.ts";
import { type Fit, gatherColumn, stringBytes } from "../../../columns/gather.ts";
import type { RangeColumn, Slice } from "../../../columns/selection.ts";
import { type DataType, type Storage, storageOf, widthOf } from "../../../columns/types.ts";
import { uuidFromText } from "../../../columns/value-text.ts";
import { decodeBytes, decodeText, NULL_NAME } from "../../../formats/hive/folder-names.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { total } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";
import type { PartCode, Work } from "../../../runtime/task.ts";
import { fixedWriter } from "../objects/encoders.ts";
import type { KeyValue } from "../source.ts";

const FLOAT = /^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i;
const NON_FINITE = /^([+-]?)(?:(nan)|inf|infinity)$/i;
const BOOLS = new Map(Object.entries({ true: true, false: false, 1: true, 0: false }));

/** Null in any column but one of text. Older versions of DuckDB write `NULL` for it. */
export function isBlank(spelling: string): boolean {
  return /^(null)?$/i.test(spelling);
}

/** A fraction takes the nearest float, and a whole number is never rounded. */
function floatOf(text: string, bits: number): number | undefined {
  const [isNonFinite, sign, isNan] = NON_FINITE.exec(text) ?? [];
  if (isNonFinite) return isNan ? Number.NaN : Number(`${sign}Infinity`);
  const number = FLOAT.test(text) ? Number(text) : Number.NaN;
  const nearest = bits === 32 ? Math.fround(number) : number;
  if (!Number.isFinite(nearest)) return undefined;
  const isRounded = /^[+-]?\d+$/.test(text) && String(number) !== text && BigInt(text) !== BigInt(number);
  return isRounded ? undefined : nearest;
}

function unescapeBytes(bytes: Buffer): Buffer {
  const byteOf = (_: string, hex: string): string => String.fromCharCode(Number.parseInt(hex, 16));
  return Buffer.from(bytes.toString("latin1").replaceAll(/\\x([\da-fA-F]{2})/g, byteOf), "latin1");
}

function fixedValue(text: string, type: DataType): Uint8Array | undefined {
  const bytes = new Uint8Array(widthOf(storageOf({ type })));
  let value: unknown = text;
  if (type.kind === "bool") value = BOOLS.get(text.toLowerCase());
  else if (type.kind === "float") value = floatOf(text, type.bits);
  return fixedWriter(type, true)(new DataView(bytes.buffer), 0, value) ? bytes : undefined;
}

/** What a folder's name says, in a type. Unset if the type cannot hold it. */
export function keyValue(spelling: string, type: DataType): KeyValue | undefined {
  if (spelling === NULL_NAME) return null;
  if (type.kind === "string") return Buffer.from(decodeText(spelling));
  if (type.kind === "binary") return unescapeBytes(decodeBytes(spelling));
  if (isBlank(spelling)) return null;
  return type.kind === "uuid" ? uuidFromText(decodeText(spelling)) : fixedValue(decodeText(spelling), type);
}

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

function rangeOf(batch: number, { column, storage }: { column: number; storage: Storage }): RangeColumn {
  return { batch, start: 0, column, storage };
}

/** How many of the rows make the next batch. */
function fit(
  machine: Machine,
  { batch, start: from, end }: Slice,
  fillings: readonly Filling[],
  batchBytes: number,
): Fit {
  const storages = fillings.map(({ storage }) => storage);
  const columns = fillings.flatMap((filling) => ("column" in filling ? rangeOf(batch, filling) : []));
  const keyBytes = total(fillings, (filling) =>
    "value" in filling && widthOf(filling.storage) === 0 ? (filling.value?.length ?? 0) : 0,
  );
  const bytesFor = (rows: number): number =>
    batchBytesFor(storages, rows, rows * keyBytes + stringBytes(machine, { rows, columns }, from, rows));
  let rows = Math.min(end - from, maxBatchRows(storages, batchBytes));
  while (rows > 1 && bytesFor(rows) > batchBytes) rows = Math.ceil(rows / 2);
  return { rows, bytes: bytesFor(rows) };
}

function write(
  machine: Machine,
  { batch, start, end }: Slice,
  fillings: readonly Filling[],
  output: Extent,
): void {
  const rows = end - start;
  const builder = new BatchBuilder(machine, output, fillings.length);
  for (const [place, filling] of fillings.entries()) {
    if ("column" in filling) gatherColumn(machine, builder, place, rangeOf(batch, filling), start, rows);
    else builder.setColumn(place, repeat(machine, builder, filling.storage, filling.value, rows));
  }
  builder.finish(rows);
}

/**
 * The task half. Its calling half is in keyed-source.ts. Its spec is the size of a batch. It asks for the fillings of some
 * files, from the one at hand on.
 */
export const keysStep: PartCode<number> = {
  name: "add keys",
  open(context, batchBytes, next) {
    const { machine, work } = context;
    let first = 0;
    let byFile: readonly (readonly Filling[])[] = [];
    function* push(batch: number, end: number): Work {
      if (byFile[context.input - first] === undefined) {
        first = context.input;
        byFile = yield* context.ask<Filling[][]>(first);
      }
      const fillings = byFile[context.input - first];
      for (let start = 0; start < end; ) {
        const { rows, bytes } = fit(machine, { batch, start, end }, fillings, batchBytes);
        const output =
          bytes <= work.size
            ? work
            : yield* context.reserve({ bytes, purpose: "a row with its partition's keys" });
        write(machine, { batch, start, end: start + rows }, fillings, output);
        start += rows;
        yield* next.push(output.address, rows);
        if (output !== work) context.release(output);
        if (start < end) yield* context.checkpoint();
      }
    }
    return { push };
  },
};
