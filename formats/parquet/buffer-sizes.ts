// The footer gives the sizes of chunks but not of pages, so these are estimates. They are capped, since they
// become the scan's minimum, and a job that finds one too small asks for more.
import { bitmapBytes, OFFSET_BYTES } from "../../columns/batch-size.ts";
import { widthOf } from "../../columns/storage.ts";
import { clamp, KiB, MiB } from "../../memory/sizes.ts";
import { bitWidth } from "./bit-width.ts";
import type { Chunk } from "./chunk.ts";
import { CURSOR_BYTES } from "./cursor.ts";
import { isStreamed } from "./decompress.ts";
import { Codec, Encoding } from "./enums.ts";
import { EXPANDED_TYPES, EXPANSION_BYTES } from "./expansion.ts";
import type { LeafChunk } from "./leaf-chunk.ts";
import { LEAST_QUEUE_BYTES } from "./leaf-queue.ts";
import { SNAPPY_HISTORY_BYTES } from "./page-body.ts";
import { type BufferKind, SCRATCH_BYTES } from "./workspace.ts";

/** Most writers end a page, and give up on a dictionary, soon after it passes 1 MiB. */
const USUAL_PAGE_BYTES = MiB + 64 * KiB;
const LARGE_PAGE_BYTES = 4 * MiB;
const USUAL_PAGE_ROWS = 2 ** 20;
/** The windows of all leaves together work in about this much, so that they stay in the cache. */
const WORKING_BYTES = MiB;
const STREAMED_INPUT_BYTES = 64 * KiB;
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
  return Math.min(pageShare(chunk, amount), isUsual ? USUAL_PAGE_BYTES : LARGE_PAGE_BYTES);
}

/** At most, all that compression saved in the chunk was saved in this page. */
function dictionaryPageBytes({ dictionaryBytes, uncompressedBytes, start, end }: Chunk): number {
  const saved = Math.max(uncompressedBytes - (end - start), 0);
  return dictionaryBytes && Math.min(dictionaryBytes + saved, 16 * dictionaryBytes, USUAL_PAGE_BYTES);
}

function windowBytes({ format, chunk }: LeafChunk, working: number, pageRows: number): number {
  const { codec, encodings, uncompressedBytes } = chunk;
  const page = dataPageBytes(chunk, uncompressedBytes - chunk.dictionaryBytes);
  if (!isStreamed(codec)) return Math.max(page, dictionaryPageBytes(chunk));
  const { definition, repetition } = format.highest;
  const levelBytes = format.isNested ? (bitWidth(definition) + bitWidth(repetition)) / 8 : 0;
  const hasLengths = [Encoding.deltaLengthByteArray, Encoding.deltaByteArray].some((delta) =>
    encodings.includes(delta),
  );
  const pinned = Math.ceil(pageRows * (levelBytes + (hasLengths ? USUAL_LENGTH_BYTES : 0)));
  const history = codec === Codec.snappy ? SNAPPY_HISTORY_BYTES : 0;
  const streamed = Math.min(pinned + history + working, uncompressedBytes);
  return encodings.includes(Encoding.byteStreamSplit) ? Math.max(page, streamed) : streamed;
}

/** 0 for a buffer that the leaf is not expected to need. */
export function leafBufferBytes(leaf: LeafChunk, leafCount: number): Record<BufferKind, number> {
  const { format, chunk, codes } = leaf;
  const width = widthOf(format.storage);
  const growth = format.width ? (width || format.width + OFFSET_BYTES) / format.plainWidth : 1;
  const dictionary = codes ? codes.length * width : Math.ceil(dictionaryPageBytes(chunk) * growth);
  const pageRows = Math.min(pageShare(chunk, chunk.rows), USUAL_PAGE_ROWS);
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

/** A page is read piece by piece if its codec allows, and else whole. */
export function scratchBytes(chunk: Chunk): number {
  const stored = chunk.end - chunk.start;
  if (isStreamed(chunk.codec)) return SCRATCH_BYTES + Math.min(stored, STREAMED_INPUT_BYTES);
  const page = Math.max(dataPageBytes(chunk, stored - chunk.dictionaryBytes), chunk.dictionaryBytes);
  return SCRATCH_BYTES + Math.min(page, LARGE_PAGE_BYTES);
}

/** What a page that is held whole takes, stored and decoded, where the footer shows it to be beyond these estimates. */
export function oversizeBytes({ codec, dataPages, uncompressedBytes, start, end }: Chunk): number {
  const isOversize = !isStreamed(codec) && dataPages > 0 && uncompressedBytes > dataPages * LARGE_PAGE_BYTES;
  return isOversize ? (uncompressedBytes + end - start) / Math.max(dataPages - 1, 1) : 0;
}
