import { WRITE_SLACK } from "../kernels/layout/batch.ts";
import { pieceSize, VECTOR_BYTES } from "../memory/arena.ts";
import { headerBytes } from "./batch.ts";
import { type Storage, widthOf } from "./storage.ts";

export const OFFSET_BYTES = 4;
/** The most that a column loses to its last offset and to the padding of its three buffers. */
const COLUMN_PADDING = 3 * VECTOR_BYTES + OFFSET_BYTES;
/** Narrower rows count as this wide, which keeps the operators' scratch for a batch near the batch's size. */
const LEAST_ROW_BYTES = 32;

export function bitmapBytes(rows: number): number {
  return Math.ceil(rows / 8);
}

/** What a row takes besides the bytes of its strings. Validity bits make it a fraction. */
export function fixedRowBytes(storages: readonly Storage[]): number {
  let bytes = storages.length / 8;
  for (let column = 0; column < storages.length; column++) bytes += widthOf(storages[column]) || OFFSET_BYTES;
  return bytes;
}

/** A block of this size holds any batch of `rows` rows whose strings are `stringBytes` long in all. */
export function batchBytesFor(storages: readonly Storage[], rows: number, stringBytes = 0): number {
  const overhead = pieceSize(headerBytes(storages.length)) + storages.length * COLUMN_PADDING + WRITE_SLACK;
  return overhead + Math.ceil(rows * fixedRowBytes(storages)) + stringBytes;
}

/** No operator hands on a longer batch, so the next one can size its minimum by this. */
export function maxBatchRows(storages: readonly Storage[], batchBytes: number): number {
  return Math.max(Math.floor(batchBytes / Math.max(fixedRowBytes(storages), LEAST_ROW_BYTES)), 1);
}
