// An Arrow array that is copied into the pool a part at a time, wherever it lies, and the unpacking of bodies that
// cannot be read in parts.

import type { BufferName } from "../../columns/arrow-layout.ts";
import { bitmapBytes, OFFSET_BYTES, offsetAt, readColumn, rowsOf } from "../../columns/batch.ts";
import { widthOf } from "../../columns/types.ts";
import { STREAM_SLACK } from "../../kernels/layout/codecs.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, pieceSize, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { decodeAll, ZSTD } from "../codecs/decoders.ts";
import { lz4DecompressFrame, readLz4Frame } from "../codecs/lz4.ts";
import { splitFrames } from "../codecs/zstd.ts";
import { type ArrayFormat, type FlatFormat, storageOfFormat, storedFormat } from "./array-format.ts";
import {
  checkNullCount,
  checkSpans,
  hasBitmap,
  type IpcArray,
  type LocatedBatch,
  NO_BUFFER,
} from "./locate-arrays.ts";
import { type BatchMessage, type Codec, getInt64, MalformedIpc, type Span } from "./message.ts";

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

// A body that is compressed or big-endian is packed. The buffers of the columns that are read are unpacked whole,
// into the pool, since a compressed one can be read only from its start.

interface PackedBuffer extends Span {
  /** Among the batch's buffers. */
  readonly index: number;
  /** Of the numbers whose bytes are to be reversed, or 1. */
  readonly wordWidth: number;
}

export interface PackedBody {
  readonly codec: Codec | undefined;
  readonly buffers: readonly PackedBuffer[];
}

/** Each buffer's span in it goes by its index. */
export interface UnpackedBody extends Extent {
  readonly spans: ReadonlyMap<number, Span>;
}

/** A compressed buffer begins with its length. */
const LENGTH_BYTES = 8;
const NOT_COMPRESSED = -1;

function wordWidthsOf({ format, validity, offsets, values, data, children }: IpcArray): [Span, number][] {
  const width = "width" in format ? format.width : OFFSET_BYTES;
  const hasNumbers = "width" in format && format.kind !== "offsets";
  const valueWidth = (format.kind === "fixed" && format.wordWidth) || (hasNumbers ? width : 1);
  return [
    [offsets, width],
    [values, valueWidth],
    ...[validity, ...data].map((span): [Span, number] => [span, 1]),
    ...children.flatMap(wordWidthsOf),
  ];
}

/** Undefined for a body that can be read as it is. */
export function packedBodyOf({ batch, arrays }: LocatedBatch, isBigEndian: boolean): PackedBody | undefined {
  if (batch.codec === undefined && !isBigEndian) return undefined;
  checkSpans(batch);
  const widths = new Map(arrays.flatMap((array) => (array ? wordWidthsOf(array) : [])));
  const buffers = batch.buffers.flatMap((span, index) => {
    const width = widths.get(span);
    return width === undefined || span.length === 0
      ? []
      : { ...span, index, wordWidth: isBigEndian ? width : 1 };
  });
  // Buffers that overlap would be unpacked to many times the body's size.
  if (total(buffers, ({ length }) => length) > batch.bodyBytes)
    throw new MalformedIpc("the buffers of a batch overlap");
  return buffers.length > 0 ? { codec: batch.codec, buffers } : undefined;
}

function damaged(): MalformedIpc {
  return new MalformedIpc("a compressed buffer is damaged, or does not have the length that it claims");
}

interface Contents {
  readonly from: Extent;
  readonly bytes: number;
  readonly codec?: Codec;
}

/** Believes a length only as far as the frames could hold it. */
function contentsOf(machine: Machine, codec: Codec | undefined, address: number, size: number): Contents {
  if (codec === undefined) return { from: { address, size }, bytes: size };
  if (size < LENGTH_BYTES) throw damaged();
  const bytes = getInt64(machine.view, address);
  const from = { address: address + LENGTH_BYTES, size: size - LENGTH_BYTES };
  if (bytes === NOT_COMPRESSED) return { from, bytes: from.size };
  if (bytes === 0) return { from, bytes };
  const frames: ({ maxContentBytes: number } | undefined)[] | undefined =
    codec === "lz4" ? [readLz4Frame(machine, from)] : splitFrames(machine.bytes(from.address, from.size));
  if (bytes < 0 || bytes > total(frames ?? [], (frame) => frame?.maxContentBytes ?? 0)) throw damaged();
  return { from, bytes, codec };
}

/** What `unpackBody` needs. The buffers' offsets count from `body`, in the pool. */
export function unpackingBytes(machine: Machine, { codec, buffers }: PackedBody, body: number): number {
  const bytes = total(buffers, ({ offset, length }) =>
    pieceSize(contentsOf(machine, codec, body + offset, length).bytes),
  );
  return bytes + (codec === "zstd" ? STREAM_SLACK + ZSTD.stateBytes : 0);
}

export function unpackBody(machine: Machine, packed: PackedBody, body: number, output: Extent): UnpackedBody {
  const arena = new Arena(output);
  const spans = new Map<number, Span>();
  const zstdState = output.address + output.size - ZSTD.stateBytes;
  for (const { index, offset, length, wordWidth } of packed.buffers) {
    const { from, bytes, codec } = contentsOf(machine, packed.codec, body + offset, length);
    const to = { address: arena.take(bytes), size: bytes };
    if (codec === undefined) machine.kernels.copyBytes(to.address, from.address, bytes);
    else if (
      (codec === "lz4"
        ? lz4DecompressFrame(machine, from, to)
        : decodeAll(machine, ZSTD, zstdState, from, to)) !== bytes
    )
      throw damaged();
    if (wordWidth > 1) machine.kernels.swapByteOrder(to.address, wordWidth, bytes);
    spans.set(index, { offset: to.address - output.address, length: bytes });
  }
  return { ...output, spans };
}

export function withUnpackedBody(batch: BatchMessage, { size, spans }: UnpackedBody): BatchMessage {
  const buffers = batch.buffers.map((_, index) => spans.get(index) ?? NO_BUFFER);
  return { ...batch, buffers, bodyBytes: size, codec: undefined };
}
