import { OFFSET_BYTES } from "../../columns/batch-size.ts";
import { STREAM_SLACK } from "../../kernels/layout/stream.ts";
import { Arena, pieceSize } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { decodeAll, ZSTD } from "../codecs/decoders.ts";
import { lz4DecompressFrame, readLz4Frame } from "../codecs/lz4-frame.ts";
import { splitFrames } from "../codecs/zstd-frames.ts";
import { getInt64 } from "./int64.ts";
import { type IpcArray, type LocatedBatch, NO_BUFFER } from "./locate-arrays.ts";
import { MalformedIpc } from "./malformed.ts";
import type { BatchMessage, Codec, Span } from "./message.ts";
import { checkSpans } from "./validate.ts";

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
