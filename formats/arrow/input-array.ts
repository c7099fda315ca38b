import type { BufferName } from "../../columns/arrow-layout.ts";
import { offsetAt, readColumn, rowsOf } from "../../columns/batch.ts";
import { bitmapBytes, OFFSET_BYTES } from "../../columns/batch-size.ts";
import { widthOf } from "../../columns/storage.ts";
import { Arena, pieceSize } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";
import { type ArrayFormat, type FlatFormat, storageOfFormat, storedFormat } from "./array-format.ts";
import type { IpcArray } from "./locate-arrays.ts";
import { checkNullCount, hasBitmap } from "./validate.ts";

/** A number is that of a buffer that views point into. */
export type BufferId = BufferName | number;

/** An array whose sizes have been checked, wherever it lies: in a file, in the pool or in the caller's memory. */
export interface InputArray<Format extends ArrayFormat = ArrayFormat> extends IpcArray<Format> {
  /** Where the first row is in the bitmaps. The other buffers start at it. */
  readonly firstBit: number;
  readonly children: readonly InputArray[];
  /** Copies part of a buffer into the pool. */
  read(buffer: BufferId, from: number, length: number, to: number): void;
}

/** Copies part of a message's body into the pool. */
export type ReadBody = (from: number, length: number, to: number) => void;

export function bodyInPool({ kernels }: Machine, body: number): ReadBody {
  return (from, length, to) => kernels.copyBytes(to, body + from, length);
}

export function arrayInBody<Format extends ArrayFormat>(
  array: IpcArray<Format>,
  readBody: ReadBody,
): InputArray<Format> {
  return {
    ...array,
    firstBit: 0,
    children: array.children.map((child) => arrayInBody(child, readBody)),
    read(buffer, from, length, to) {
      const { offset } = typeof buffer === "number" ? array.data[buffer] : array[buffer];
      if (length > 0) readBody(offset + from, length, to);
    },
  };
}

/** The buffers' offsets are addresses. */
export function flatArrayInPool(
  machine: Machine,
  name: string,
  format: FlatFormat,
  rows: number,
  buffers: Pick<IpcArray, BufferName>,
): InputArray<FlatFormat> {
  const validity = buffers.validity.offset;
  const nullCount = validity && rows - machine.kernels.countSetBits(validity, rows);
  return arrayInBody(
    { name, format, rows, nullCount, ...buffers, data: [], children: [] },
    bodyInPool(machine, 0),
  );
}

/** A batch of one column, into which rows of `origin` were imported. */
export function arrayOfBatch(machine: Machine, origin: IpcArray, batch: number): InputArray<FlatFormat> {
  const rows = rowsOf(machine, batch);
  const storage = storageOfFormat(origin.format);
  const { validity, offsets, values } = readColumn(machine, batch, 0);
  return flatArrayInPool(machine, origin.name, storedFormat(storage), rows, {
    validity: { offset: validity, length: bitmapBytes(rows) },
    offsets: { offset: offsets, length: (rows + 1) * OFFSET_BYTES },
    values: { offset: values, length: offsets ? offsetAt(machine, offsets, rows) : rows * widthOf(storage) },
  });
}

/** Where rows wait to be converted: room for `rows` values or offsets of any width, and for their bits. */
export interface ImportScratch {
  readonly rows: number;
  readonly values: number;
  readonly bits: number;
}

const WIDEST_VALUE = 16;

export function importScratchBytes(rows: number): number {
  // The bits may start and end inside a byte.
  return (rows + 1) * WIDEST_VALUE + pieceSize(bitmapBytes(rows) + 2);
}

export function layOutScratch(block: Extent, rows: number): ImportScratch {
  const arena = new Arena(block);
  return { rows, values: arena.take((rows + 1) * WIDEST_VALUE), bits: arena.next };
}

/** Copies the bytes that hold some rows' bits, and returns the place of the first row in them. */
export function readBits(
  array: InputArray,
  buffer: BufferName,
  start: number,
  rows: number,
  to: number,
): number {
  const first = array.firstBit + start;
  array.read(buffer, Math.floor(first / 8), bitmapBytes((first % 8) + rows), to);
  return first % 8;
}

/** Brings the rows' bitmap to `to`, which has two bytes to spare, and returns that; or 0 if no row can be null. */
export function readValidity(
  { kernels }: Machine,
  array: InputArray,
  start: number,
  rows: number,
  to: number,
): number {
  if (array.nullCount === 0) return 0;
  const firstBit = readBits(array, "validity", start, rows, to);
  if (firstBit > 0) kernels.copyBits(to, to, firstBit, rows);
  return to;
}

/** For an array that is never in the pool as a whole, and for its children. */
export function checkNullsInPieces(machine: Machine, array: InputArray, scratch: ImportScratch): void {
  for (const child of array.children) checkNullsInPieces(machine, child, scratch);
  if (!hasBitmap(array)) return;
  const step = scratch.rows * WIDEST_VALUE * 8;
  let valid = 0;
  for (let start = 0; start < array.rows; start += step) {
    const rows = Math.min(step, array.rows - start);
    readBits(array, "validity", start, rows, scratch.values);
    valid += machine.kernels.countSetBits(scratch.values, rows);
  }
  checkNullCount(array, array.rows - valid);
}
