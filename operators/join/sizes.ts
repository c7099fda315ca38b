import { headerBytes } from "../../columns/batch.ts";
import { batchBytesFor, maxBatchRows } from "../../columns/batch-size.ts";
import { bitsFor, REF_BYTES, sliceTableBytes } from "../../columns/slices.ts";
import { type Storage, storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import { BUCKET_SIZE, JOIN_INDEX_SIZE, NOTES_SIZE } from "../../kernels/layout/join.ts";
import { SOURCE_SIZE } from "../../kernels/layout/slices.ts";
import { arrayBytes, pieceSize, VECTOR_BYTES } from "../../memory/arena.ts";
import { blockSize, clamp, KiB, total } from "../../memory/sizes.ts";
import { windowBytesFor, workspaceBytesFor } from "../../spill/spill-sizes.ts";
import type { Sizing } from "../operator.ts";
import { KEY_RANGE_BYTES } from "./key-range.ts";

/** Rows are spilled in pieces this much smaller than a batch, which keeps the minimum small. */
export const PIECES_PER_BATCH = 8;
/** A piece holds at least this many rows besides their strings, however many columns there are. */
const LEAST_PIECE_ROWS = 8;
/** However small the pieces are, the minimum has room for a row with this many bytes of strings. */
const ORDINARY_STRING_BYTES = 2 * KiB;
/** Of a bucket's eight slots. With more, too many lookups go on to the next bucket. */
const ROWS_PER_BUCKET = 4.5;
/** The most small batches that are made into one at a time. */
export const MOST_MERGED = 64;
export const MOST_PARTITIONS = 128;
/** Covers the counters of a job and the places of its parts, and the padding of what it cuts from its scratch. */
const ODDS_AND_ENDS = 1 * KiB + (MOST_PARTITIONS + 1) * (REF_BYTES + 1);

/** For a 32-bit item a row, with room for a kernel to run over. */
export function itemBytes(rows: number): number {
  return arrayBytes(rows, REF_BYTES);
}

export function hashedIndexBytes(rows: number): number {
  return Math.ceil((rows + 1) / ROWS_PER_BUCKET) * BUCKET_SIZE;
}

export function partitioningBytes(rows: number, batches: number): number {
  return 2 * itemBytes(rows) + sliceTableBytes(batches) + ODDS_AND_ENDS;
}

export function indexingBytes(rows: number): number {
  return pieceSize(sliceTableBytes(1)) + 2 * itemBytes(rows);
}

/** How large each thing is that a join keeps in memory. */
export class JoinSizes {
  readonly batchBytes: number;
  /** No batch of either side or of the output has more. */
  readonly batchRows: number;
  readonly pieceRows: number;
  readonly tasks: number;
  /** An index lies in pages of this size. */
  readonly pageBits: number;
  /** For the ranges of one side's keys. */
  readonly rangeBytes: number;
  /** What a task works in to collect rows, and to read spilled ones. */
  readonly collectBytes: number;
  readonly readBytes: number;
  /** What the probe step works in: its scratch, and then its output. */
  readonly probeScratchBytes: number;
  readonly probeBytes: number;
  /** Of each side as it is spilled, and of the output. */
  readonly #layouts: readonly (readonly Storage[])[];

  constructor(
    stored: readonly Schema[],
    output: Schema,
    keys: number,
    { batchBytes, tasks }: Sizing,
    conditionBytes: number | undefined,
  ) {
    this.#layouts = [...stored, output].map(storagesOf);
    this.batchBytes = batchBytes;
    this.batchRows = maxBatchRows([], batchBytes);
    this.pieceRows = Math.ceil(this.batchRows / PIECES_PER_BATCH);
    this.tasks = tasks;
    this.pageBits = bitsFor(hashedIndexBytes(this.pieceRows));
    this.rangeBytes = keys * KEY_RANGE_BYTES;
    this.collectBytes = blockSize(partitioningBytes(this.batchRows, MOST_MERGED)) + this.windowBytes();
    this.readBytes = this.workspaceBytes() + this.windowBytes();
    // A probe has a third array of items, and with a condition a fourth.
    const items = itemBytes(this.batchRows);
    const forCondition = conditionBytes === undefined ? 0 : items + conditionBytes;
    this.probeScratchBytes = blockSize(partitioningBytes(this.batchRows, 2) + items + forCondition);
    this.probeBytes =
      this.probeScratchBytes + blockSize(Math.max(batchBytes, batchBytesFor(storagesOf(output), 1)));
  }

  /** What a piece takes at most, unless it is one row. */
  pieceBytes(storages: readonly Storage[]): number {
    const least = batchBytesFor(storages, LEAST_PIECE_ROWS);
    return clamp(least, Math.floor(this.batchBytes / PIECES_PER_BATCH), this.batchBytes);
  }

  /** Holds any piece that is read back, given the most that the strings of a row take. */
  windowBytes(widestStrings = 0): number {
    const stringBytes = Math.max(widestStrings, ORDINARY_STRING_BYTES);
    const windows = this.#layouts.map((storages) =>
      windowBytesFor(storages, Math.max(this.pieceBytes(storages), batchBytesFor(storages, 1, stringBytes))),
    );
    return Math.max(...windows);
  }

  workspaceBytes(widestStrings = 0): number {
    const windowBytes = this.windowBytes(widestStrings);
    return Math.max(...this.#layouts.map((storages) => workspaceBytesFor(storages, windowBytes)));
  }

  /** What kernels and jobs read of a table with this many slices and pages. */
  directoryBytes(slices: number, pages: number): number {
    const lists = [
      JOIN_INDEX_SIZE,
      slices * NOTES_SIZE,
      pages * REF_BYTES,
      this.tasks * slices * SOURCE_SIZE,
    ];
    return total(lists, pieceSize) + sliceTableBytes(slices);
  }

  /** A batch of one row, null in as many columns as either side has. */
  get nullRowBytes(): number {
    const columns = Math.max(...this.#layouts.map(({ length }) => length));
    return pieceSize(headerBytes(columns)) + 2 * VECTOR_BYTES;
  }

  /** What a task works in for the join's own parts, in a pipeline that starts at its spilled rows. */
  get sourceBytes(): number {
    return this.readBytes + Math.max(this.probeBytes, this.collectBytes);
  }

  /** Enough to spill, and for a table of one piece. */
  get minimumBytes(): number {
    const { pieceRows, rangeBytes } = this;
    const index = [
      itemBytes(pieceRows),
      indexingBytes(pieceRows),
      2 ** this.pageBits,
      this.directoryBytes(2, 1),
    ];
    return total(
      [this.nullRowBytes, rangeBytes, rangeBytes, this.workspaceBytes(), this.windowBytes(), ...index],
      blockSize,
    );
  }
}
