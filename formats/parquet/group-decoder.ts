// Decodes a row group into batches, with a cursor for each leaf, and estimates the buffers that this takes.

import { BatchBuilder, bitmapBytes, bytesOf, OFFSET_BYTES, writeColumn } from "../../columns/batch.ts";
import type { Picks } from "../../columns/selection.ts";
import { widthOf } from "../../columns/types.ts";
import { BATCH_BYTES, BYTES } from "../../kernels/layout/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, clamp, KiB, MiB } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Chunk } from "./chunk.ts";
import { FlatStrings, readFixedColumn, StringColumn, type StringRows, writeStrings } from "./columns.ts";
import {
  type BufferKind,
  ColumnCursor,
  CURSOR_BYTES,
  CursorWorkspace,
  type GroupSetting,
  type LeafChunk,
  SCRATCH_BYTES,
} from "./cursor.ts";
import { EXPANDED_TYPES, EXPANSION_BYTES } from "./expansion.ts";
import { BITMAP_ROWS } from "./levels.ts";
import { bitWidth, Codec, Encoding } from "./metadata.ts";
import { assemblyBytes, LEAST_QUEUE_BYTES, LeafQueue, leafCount, NestedRows } from "./nested-rows.ts";
import { DECODERS, streamingBytes, suitsZlib, USUAL_PAGE_BYTES } from "./page-body.ts";
import { seek, startChunk } from "./pages.ts";
import type { Nesting } from "./schema.ts";

/** What a batch may hold. Here and below, a list about strings has an entry for each string or nested column. */
export interface BatchShape {
  readonly rows: number;
  readonly stringRoom: readonly number[];
}

interface DecodeRequest extends GroupSetting {
  /** The shape of each column that is nested. Each column has the next of the leaves. */
  readonly nestings: readonly (Nesting | undefined)[];
  readonly leaves: readonly LeafChunk[];
  readonly startRow: number;
  /** Batches are only to be tested, by their columns of fixed width. */
  readonly omitsStrings: boolean;
}

export interface DecodedRows {
  /** Those that fitted, which may be none. */
  readonly rows: number;
  readonly stringBytes: readonly number[];
  /** Set when a string did not fit: the lengths of the strings in the row that comes next. */
  readonly nextLengths: readonly number[] | undefined;
}

/** What reads a column, and the column's place in a batch. */
interface Reader<Source> {
  readonly column: number;
  readonly source: Source;
}

/** Decodes a row group from some row on. It throws `Interrupted` where a page does not fit, and cannot go on from there. */
export class GroupDecoder {
  readonly #machine: Machine;
  readonly #strings: Reader<StringRows>[] = [];
  /** For each column that has a fixed width. */
  readonly #cursors: (ColumnCursor | undefined)[];
  #block: Extent = { address: 0, size: 0 };
  /** The first row of the latest batch, and that of the next. */
  #row: number;
  #nextRow: number;

  constructor(machine: Machine, request: DecodeRequest) {
    const { nestings, leaves, buffers, startRow, omitsStrings } = request;
    const arena = new Arena(buffers[0] as Extent);
    const assemblies = nestings.map((root) => (root ? arena.take(assemblyBytes(root)) : 0));
    const workspace = new CursorWorkspace(machine, request, arena);
    const cursors = leaves.map((leaf, index) => new ColumnCursor(workspace, index, leaf));
    this.#machine = machine;
    this.#row = startRow;
    this.#nextRow = startRow;
    let next = 0;
    this.#cursors = nestings.map((root, column) => {
      const own = cursors.slice(next, next + (root ? leafCount(root) : 1));
      const [cursor] = own;
      next += own.length;
      if (!root) startChunk(cursor);
      if (!root && cursor.format.storage !== BYTES) return cursor;
      if (omitsStrings) return undefined;
      const queues = root ? own.map((leaf) => new LeafQueue(leaf)) : [];
      for (const [leaf, queue] of queues.entries()) queue.seek(leaf, startRow);
      if (!root) seek(cursor, startRow);
      const source = root
        ? new NestedRows(machine, root, queues, assemblies[column])
        : new FlatStrings(cursor);
      this.#strings.push({ column, source });
      return undefined;
    });
  }

  /** Begins a batch of the next rows with its strings, which settle how many those are. See `addColumn`. */
  begin(block: Extent, { rows: wanted, stringRoom }: BatchShape): DecodedRows {
    const [machine, strings] = [this.#machine, this.#strings];
    const builder = new BatchBuilder(machine, block, this.#cursors.length);
    const written = strings.map(
      ({ source }, index) => new StringColumn(machine, source, builder, wanted, stringRoom[index]),
    );
    const rows = writeStrings(written, wanted);
    for (let index = 0; index < strings.length; index++)
      builder.setColumn(strings[index].column, written[index].finish(rows));
    builder.finish(rows);
    this.#block = block;
    this.#row = this.#nextRow;
    this.#nextRow += rows;
    const nextLengths = rows < wanted ? strings.map(({ source }) => source.nextLength()) : undefined;
    return { rows, stringBytes: written.map(({ keptBytes }) => keptBytes), nextLengths };
  }

  lacks(column: number): boolean {
    return this.#cursors[column] !== undefined;
  }

  addAllColumns(): void {
    const picks = { refs: 0, count: this.#nextRow - this.#row };
    for (let column = 0; column < this.#cursors.length; column++)
      if (this.lacks(column)) this.addColumn(column, picks);
  }

  /** Puts some rows of a column that the batch lacks at its end. Rows that are never asked for cost little or nothing. */
  addColumn(column: number, picks: Picks): void {
    const machine = this.#machine;
    const { address: batch, size } = this.#block;
    const used = bytesOf(machine, batch);
    const room = new Arena({ address: batch + used, size: size - used });
    writeColumn(
      machine,
      batch,
      column,
      readFixedColumn(this.#cursors[column] as ColumnCursor, room, this.#row, picks),
    );
    machine.setU32(batch + BATCH_BYTES, room.next - batch);
  }
}

// The footer gives the sizes of chunks but not of pages, so these are estimates. They are capped, since they
// become the scan's minimum, and a job that finds one too small asks for more.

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
