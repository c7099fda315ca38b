// The footer gives the sizes of chunks but not of pages, so these are estimates. They are capped, since they
// become the scan's minimum, and a job that finds one too small asks for more.
import { bitmapBytes, OFFSET_BYTES } from "../../columns/batch-size.ts";
import { widthOf } from "../../columns/storage.ts";
import { clamp, KiB, MiB } from "../../memory/sizes.ts";
import { bitWidth } from "./bit-width.ts";
import type { Chunk } from "./chunk.ts";
import { CURSOR_BYTES } from "./cursor.ts";
import { DECODERS, suitsZlib } from "./decompress.ts";
import { Codec, Encoding } from "./enums.ts";
import { EXPANDED_TYPES, EXPANSION_BYTES } from "./expansion.ts";
import type { LeafChunk } from "./leaf-chunk.ts";
import { LEAST_QUEUE_BYTES } from "./leaf-queue.ts";
import { BITMAP_ROWS } from "./levels.ts";
import { streamingBytes } from "./page-body.ts";
import { USUAL_PAGE_BYTES } from "./section.ts";
import { type BufferKind, SCRATCH_BYTES } from "./workspace.ts";

const LARGE_PAGE_BYTES = 4 * MiB;
/** The windows of all leaves together work in about this much, so that they stay in the cache. */
const WORKING_BYTES = MiB;
/** An uncompressed page passes through the scratch only to have its checksum verified. */
const CHECKSUM_INPUT_BYTES = 64 * KiB;
/** For padding, and for pages that compression made a little longer. */
const SPARE_BYTES = KiB;
/** What a string's packed lengths take, and a slot in a queue, as a rule. */
const USUAL_LENGTH_BYTES = 1;
const USUAL_SLOT_BYTES = 32;

/** The largest page's part of something that the chunk has `amount` of. */
function pageShare({ dataPages }: Chunk, amount: number): number {
  return dataPages > 2 ? Math.ceil((2 * amount) / dataPages) : amount;
}

/** A chunk whose pages are not counted is taken to be one page, unless it is too large for that. */
function dataPageBytes(chunk: Chunk, amount: number): number {
  const mean = Math.ceil(amount / (chunk.dataPages || 1));
  const isUsual = chunk.dataPages > 0 ? mean <= USUAL_PAGE_BYTES : amount > LARGE_PAGE_BYTES;
  return Math.min(pageShare(chunk, amount), isUsual ? USUAL_PAGE_BYTES : Infinity);
}

/** At most, all that compression saved in the chunk was saved in this page. */
function dictionaryPageBytes({ dictionaryBytes, uncompressedBytes, start, end }: Chunk): number {
  const saved = Math.max(uncompressedBytes - (end - start), 0);
  return dictionaryBytes && Math.min(dictionaryBytes + saved, 16 * dictionaryBytes, USUAL_PAGE_BYTES);
}

function largestPageBytes(chunk: Chunk): number {
  return Math.max(
    dataPageBytes(chunk, chunk.uncompressedBytes - chunk.dictionaryBytes),
    dictionaryPageBytes(chunk),
  );
}

/** Not zstd, which only some versions of Node have: a query's minimum is the same on all. */
function isSizedForZlib(chunk: Chunk): boolean {
  return chunk.codec === Codec.brotli && suitsZlib(chunk.codec, largestPageBytes(chunk));
}

/** What streaming takes, unless whole pages take less. */
function decodingBytes(chunk: Chunk, valueBytes: number): number {
  const decoder = DECODERS[chunk.codec];
  if (decoder === undefined) return Math.min(valueBytes, chunk.uncompressedBytes);
  if (isSizedForZlib(chunk)) return largestPageBytes(chunk);
  const { stateBytes, reach } = decoder;
  return reach < USUAL_PAGE_BYTES
    ? Math.min(stateBytes + reach + valueBytes, chunk.uncompressedBytes)
    : Math.min(stateBytes + streamingBytes(decoder, reach) + valueBytes, largestPageBytes(chunk));
}

function windowBytes({ format, chunk }: LeafChunk, working: number, pageRows: number): number {
  const { encodings } = chunk;
  const { definition, repetition } = format.highest;
  const levelBytes = format.isNested ? (bitWidth(definition) + bitWidth(repetition)) / 8 : 0;
  const hasLengths = [Encoding.deltaLengthByteArray, Encoding.deltaByteArray].some((delta) =>
    encodings.includes(delta),
  );
  const pinned = Math.ceil(pageRows * (levelBytes + (hasLengths ? USUAL_LENGTH_BYTES : 0)));
  const isSplit = chunk.codec !== Codec.none && encodings.includes(Encoding.byteStreamSplit);
  const split = isSplit ? Math.min(largestPageBytes(chunk), USUAL_PAGE_BYTES) : 0;
  return Math.max(decodingBytes(chunk, pinned + working), split);
}

/** 0 for a buffer that the leaf is not expected to need. */
export function leafBufferBytes(leaf: LeafChunk, leafCount: number): Record<BufferKind, number> {
  const { format, chunk, codes } = leaf;
  const width = widthOf(format.storage);
  const growth = format.width ? (width || format.width + OFFSET_BYTES) / format.plainWidth : 1;
  const dictionary = codes ? codes.length * width : Math.ceil(dictionaryPageBytes(chunk) * growth);
  const pageRows = Math.min(pageShare(chunk, chunk.rows), BITMAP_ROWS);
  const validity = format.isOptional ? bitmapBytes(pageRows) : 0;
  const working = clamp(Math.floor(WORKING_BYTES / leafCount), 8 * KiB, 128 * KiB);
  const isExpanded = chunk.encodings.some((encoding) => EXPANDED_TYPES[encoding]);
  const queued = Math.min(working / 2, chunk.rows * USUAL_SLOT_BYTES + chunk.uncompressedBytes);
  return {
    pages: CURSOR_BYTES + dictionary + validity + windowBytes(leaf, working, pageRows) + SPARE_BYTES,
    expansion: isExpanded ? EXPANSION_BYTES + working / 2 : 0,
    queue: format.isNested ? LEAST_QUEUE_BYTES + queued : 0,
  };
}

/** A page is read piece by piece, unless it goes to node:zlib. */
export function scratchBytes(chunk: Chunk): number {
  const stored = chunk.end - chunk.start;
  if (isSizedForZlib(chunk))
    return (
      SCRATCH_BYTES + Math.max(dataPageBytes(chunk, stored - chunk.dictionaryBytes), chunk.dictionaryBytes)
    );
  const { stateBytes = 0, inputBytes = CHECKSUM_INPUT_BYTES } = DECODERS[chunk.codec] ?? {};
  return SCRATCH_BYTES + stateBytes + Math.min(stored, inputBytes);
}
