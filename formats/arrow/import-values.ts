// Reads, checks and converts the values of flat Arrow arrays into a column of a batch.

import {
  type BatchBuilder,
  bitmapBytes,
  type ColumnBuffers,
  OFFSET_BYTES,
  offsetAt,
  rowsOf,
} from "../../columns/batch.ts";
import { findOutOfRange } from "../../columns/conversions.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { type FlatFormat, type IndexFormat, isFlat } from "./array-format.ts";
import { type ImportScratch, type InputArray, readBits, readValidity } from "./input-array.ts";
import { checkIndices, checkOffsetRange, checkOffsets, checkText, readOffset } from "./locate-arrays.ts";
import { DateHasTime, malformedColumn, tooManyDigits } from "./message.ts";

export type FlatArray = InputArray<FlatFormat>;

export function isFlatArray(array: InputArray): array is FlatArray {
  return isFlat(array.format);
}

/** Some rows of one array, no more than the scratch holds, on their way to a column of a pool batch. */
export interface ArrayPiece {
  readonly array: FlatArray;
  readonly start: number;
  readonly rows: number;
  /** The batch that holds the column's dictionary; 0 while there is none. */
  readonly dictionary: number;
  readonly scratch: ImportScratch;
}

/** Where strings go: `offsets` points at the end of those before them, and `room` counts from `values`. */
interface StringTarget {
  readonly offsets: number;
  readonly values: number;
  readonly room: number;
}

/** Brings the rows' bitmap to the scratch and returns its address, or 0 if none of them can be null. */
function validityOf(machine: Machine, { array, start, rows, scratch }: ArrayPiece): number {
  return readValidity(machine, array, start, rows, scratch.bits);
}

/** Leaves 32-bit indices and a bitmap in the scratch. A row is null if its index or its entry is. */
function readIndices(machine: Machine, piece: ArrayPiece, format: IndexFormat): void {
  const { array, start, rows, dictionary, scratch } = piece;
  const { values: indices, bits: validity } = scratch;
  if (validityOf(machine, piece) === 0) machine.kernels.fillBytes(validity, 0xff, bitmapBytes(rows));
  array.read("values", start * format.width, rows * format.width, indices);
  const entries = dictionary && rowsOf(machine, dictionary);
  checkIndices(machine, array, { rows, validity }, { indices, format, entries });
  if (entries > 0) machine.kernels.resolveIndices(indices, format.width, validity, rows, dictionary);
}

/** The most that the piece's strings take. */
export function measureStrings(machine: Machine, piece: ArrayPiece): number {
  const { array, start, rows, dictionary, scratch } = piece;
  const { format } = array;
  if (format.kind === "indices") {
    readIndices(machine, piece, format);
    return machine.kernels.measureStringEntries(scratch.values, scratch.bits, rows, dictionary);
  }
  if (format.kind !== "offsets") return rows * fixedWidth(array);
  const [first, last] = [start, start + rows].map((row) => {
    array.read("offsets", row * format.width, format.width, scratch.values);
    return readOffset(machine.view, scratch.values, format.width);
  });
  checkOffsetRange(array, first, last);
  return last - first;
}

function fixedWidth({ format }: FlatArray): number {
  return "width" in format ? format.width : 1;
}

/** The strings were measured to fit, but a file can change between two reads. */
function checkRoom(machine: Machine, { array }: ArrayPiece, to: StringTarget, bytes: number): void {
  if (offsetAt(machine, to.offsets, 0) + bytes > to.room)
    throw malformedColumn(array.name, "changed while it was read");
}

/** Of values as they are stored, so that those of nulls are gone. */
function checkRange(
  machine: Machine,
  { format, name }: FlatArray,
  values: number,
  width: number,
  count: number,
): void {
  const problem =
    format.kind === "fixed" && format.range && findOutOfRange(machine, format.range, values, width, count);
  if (problem) throw malformedColumn(name, `has ${problem}`);
}

/** Returns the address of the rows' bitmap, or 0. */
function importStrings(machine: Machine, piece: ArrayPiece, to: StringTarget): number {
  const { kernels } = machine;
  const { array, start, rows, dictionary, scratch } = piece;
  const { format } = array;
  if (format.kind === "indices") {
    checkRoom(machine, piece, to, measureStrings(machine, piece));
    kernels.lookUpStringEntries(to.offsets, to.values, scratch.values, scratch.bits, rows, dictionary);
    return scratch.bits;
  }

  const width = fixedWidth(array);
  let range = { first: start * width, last: (start + rows) * width };
  if (format.kind === "offsets") {
    array.read("offsets", start * width, (rows + 1) * width, scratch.values);
    range = checkOffsets(machine, array, scratch.values, width, rows);
  } else {
    kernels.fillEvenOffsets(scratch.values, width, rows);
  }
  checkRoom(machine, piece, to, range.last - range.first);
  array.read("values", range.first, range.last - range.first, to.values + offsetAt(machine, to.offsets, 0));
  const validity = validityOf(machine, piece);
  const offsetWidth = format.kind === "offsets" ? width : OFFSET_BYTES;
  kernels.appendOffsets(to.offsets, to.values, scratch.values, offsetWidth, validity, rows);
  const [first, last] = [0, rows].map((row) => offsetAt(machine, to.offsets, row));
  checkRange(machine, array, to.values + first, width, (last - first) / width);
  if (format.kind === "offsets" && format.isText) {
    checkText(
      machine,
      array,
      { rows, validity },
      { offsets: to.offsets, width: OFFSET_BYTES, values: to.values },
    );
  }
  return validity;
}

/** Only float16, decimal32, decimal128 of few digits and date64 are stored at another width, and each has its own. */
function convert({ kernels }: Machine, { array, rows, scratch }: ArrayPiece, to: number): void {
  const width = fixedWidth(array);
  if (width === 2) {
    kernels.widenFloat16s(to, scratch.values, rows);
  } else if (width === 4) {
    kernels.widenDecimal32s(to, scratch.values, rows);
  } else if (width === 16) {
    if (!kernels.narrowDecimal128s(to, scratch.values, rows)) throw tooManyDigits(array.name);
  } else if (!kernels.narrowDate64s(to, scratch.values, rows)) {
    throw new DateHasTime(array.name);
  }
}

/** Returns the address of the rows' bitmap, or 0. */
function importFixed(machine: Machine, piece: ArrayPiece, to: number, storedWidth: number): number {
  const { kernels } = machine;
  const { array, start, rows, dictionary, scratch } = piece;
  if (array.format.kind === "null") {
    kernels.fillBytes(to, 0, rows);
    kernels.fillBytes(scratch.bits, 0, bitmapBytes(rows));
    return scratch.bits;
  }
  if (array.format.kind === "indices") {
    readIndices(machine, piece, array.format);
    kernels.lookUpFixedEntries(to, storedWidth, scratch.values, scratch.bits, rows, dictionary);
    kernels.clearNullValues(to, storedWidth, scratch.bits, rows);
    return scratch.bits;
  }

  const width = fixedWidth(array);
  const values = width === storedWidth ? to : scratch.values;
  if (array.format.kind === "bits") {
    kernels.bitsToBools(to, scratch.values, readBits(array, "values", start, rows, scratch.values), rows);
  } else {
    array.read("values", start * width, rows * width, values);
  }
  const validity = validityOf(machine, piece);
  if (validity) kernels.clearNullValues(values, width, validity, rows);
  if (values !== to) convert(machine, piece, to);
  checkRange(machine, array, to, storedWidth, rows);
  return validity;
}

function mayHoldNulls({ array: { nullCount, format } }: ArrayPiece): boolean {
  return nullCount > 0 || format.kind === "indices" || format.kind === "null";
}

/** Reads, checks and converts the pieces, one after another, into the next column of a batch. */
export function importColumn(
  machine: Machine,
  builder: BatchBuilder,
  storage: Storage,
  pieces: readonly ArrayPiece[],
): ColumnBuffers {
  const rows = total(pieces, (piece) => piece.rows);
  const width = widthOf(storage);
  // Appending to a bitmap writes a byte too far.
  const validity = pieces.some(mayHoldNulls) ? builder.take(bitmapBytes(rows) + 1) : 0;
  const offsets = width === 0 ? builder.take((rows + 1) * OFFSET_BYTES) : 0;
  const { address: values, size: room } = builder.rest;
  if (offsets) machine.setU32(offsets, 0);
  else builder.take(rows * width);

  let row = 0;
  for (const piece of pieces) {
    const bits = offsets
      ? importStrings(machine, piece, { offsets: offsets + row * OFFSET_BYTES, values, room })
      : importFixed(machine, piece, values + row * width, width);
    if (validity) machine.kernels.appendValidity(validity, row, bits, piece.rows);
    row += piece.rows;
  }
  if (offsets) builder.take(offsetAt(machine, offsets, row));
  const hasNulls = validity !== 0 && machine.kernels.countSetBits(validity, row) < row;
  return { validity: hasNulls ? validity : 0, offsets, values };
}
