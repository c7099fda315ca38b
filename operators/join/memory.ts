// A join's memory: the sizes of its parts, the budget for its table, and the room that wide rows need in order to
// spill.

import { batchBytesFor, headerBytes, maxBatchRows, writeColumn } from "../../columns/batch.ts";
import { bitsFor, REF_BYTES, sliceTableBytes } from "../../columns/selection.ts";
import { type Schema, type Storage, storagesOf } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import { SOURCE_SIZE } from "../../kernels/layout/batch.ts";
import { BUCKET_SIZE, JOIN_INDEX_SIZE, NOTES_SIZE } from "../../kernels/layout/operators.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { arrayBytes, blockSize, clamp, KiB, pieceSize, total, VECTOR_BYTES } from "../../memory/sizes.ts";
import type { TaskHandle } from "../../runtime/pipeline.ts";
import { windowBytesFor, workspaceBytesFor } from "../../spill/spill-format.ts";
import {
  type Exclusively,
  exclusiveSteps,
  type OperatorContext,
  type Sizing,
  SpareBlocks,
  takeFromMinimum,
} from "../operator.ts";
import { KEY_RANGE_BYTES, KeyRanges } from "./keys.ts";
import { type BySide, bySide, type JoinShape, type JoinSide, SIDES } from "./shape.ts";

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
  /** For rows whose strings are of an ordinary length, as is asked many times. */
  #usualWindowBytes: number | undefined;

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
    if (widestStrings > ORDINARY_STRING_BYTES) return this.#windowBytesWith(widestStrings);
    this.#usualWindowBytes ??= this.#windowBytesWith(ORDINARY_STRING_BYTES);
    return this.#usualWindowBytes;
  }

  #windowBytesWith(stringBytes: number): number {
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

/** Leaves room for the gaps between blocks, for read-ahead, and for the operators that start later. */
const USABLE_SHARE = 0.85;
const MOST_SHARE_FOR_TASKS = 1 / 4;
/** A wide row is in a workspace three times, in two windows, and in the output. */
const COPIES_OF_A_ROW = 8;

/** What a join has, whatever it is doing. */
export class JoinMemory {
  readonly context: OperatorContext;
  readonly reservation: Reservation;
  /** Holds the batches that tasks have been given, which no shrink can take back. */
  readonly loans: Reservation;
  readonly shape: JoinShape;
  readonly sizes: JoinSizes;
  /** A shrink takes its turn between the steps that move rows. */
  readonly exclusively: Exclusively;
  /** The address of a batch with one row of nulls. */
  readonly nullRow: number;
  readonly ranges: BySide<KeyRanges>;
  /** For writing and reading spill files. */
  readonly workspaces: SpareBlocks;
  readonly longestValues: BySide<number[]>;
  /** The `Collector`s that have rows to come. */
  readonly collectors = new Set<{ update(): Promise<void> }>();
  /** Of the keys of the side that was partitioned first. */
  bloomFilter: Block | undefined;
  /** The most that the strings of a left and a right row take together, going by the input so far. */
  widestStrings: number;
  /** What the further tasks of its pipelines work in. */
  readonly #taskBytes: number;

  constructor(context: OperatorContext, sizes: JoinSizes, shape: JoinShape, pipelineBytes: number) {
    const { scope, reservation } = context;
    const { machine } = scope;
    const take = (bytes: number): Block => takeFromMinimum(context, bytes);
    this.context = context;
    this.reservation = reservation;
    this.loans = reservation.admission.openReservation(reservation.name);
    scope.defer(() => this.loans.close());
    this.shape = shape;
    this.sizes = sizes;
    this.exclusively = exclusiveSteps(scope);
    this.nullRow = take(sizes.nullRowBytes).address;
    this.ranges = bySide((side) => new KeyRanges(machine, shape[side].keys, take(sizes.rangeBytes).address));
    this.workspaces = new SpareBlocks(reservation, take(sizes.workspaceBytes()));
    this.longestValues = bySide((side) => shape[side].storages.map(() => 0));
    this.widestStrings = total(shape.output, ({ decode }) => decode?.longestEntry ?? 0);
    this.#taskBytes = (context.sizing.tasks - 1) * pipelineBytes;
    const columns = Math.max(...SIDES.map((side) => shape[side].storages.length));
    const zeros = this.nullRow + pieceSize(headerBytes(columns));
    machine.kernels.fillBytes(this.nullRow, 0, sizes.nullRowBytes);
    for (let column = 0; column < columns; column++)
      writeColumn(machine, this.nullRow, column, { validity: zeros, offsets: zeros, values: zeros });
  }

  /** What a table, or the rows that are being partitioned, may take. */
  get budget(): number {
    const { share } = this.reservation;
    const forTasks = Math.min(this.#taskBytes, share * MOST_SHARE_FOR_TASKS);
    return Math.max(share * USABLE_SHARE - forTasks - COPIES_OF_A_ROW * this.widestStrings, 0);
  }

  /** Whether some piece may be too large for the minimum. */
  get hasWideRows(): boolean {
    return this.sizes.windowBytes(this.widestStrings) > this.sizes.windowBytes();
  }

  /** Gives all the blocks or none. */
  tryReserveAll(sizes: readonly number[], usesMinimum: boolean): Block[] | undefined {
    const blocks: Block[] = [];
    for (const bytes of sizes) {
      const block =
        (usesMinimum ? this.reservation.tryTake(bytes) : undefined) ?? this.reservation.tryReserve(bytes);
      if (block === undefined) break;
      blocks.push(block);
    }
    if (blocks.length === sizes.length) return blocks;
    for (const block of blocks) block.release();
    return undefined;
  }

  async withWorkspace<Result>(use: (workspace: Extent) => Promise<Result>): Promise<Result> {
    const workspace = await this.workspaces.borrow();
    return use(workspace.extent).finally(() => this.workspaces.giveBack(workspace));
  }

  /** Makes sure now that a side's rows can be spilled with values so long, since a shrink cannot ask for memory. */
  async widen(side: JoinSide, lengths: readonly number[], task: TaskHandle): Promise<void> {
    const { reservation, sizes, workspaces } = this;
    const longest = this.longestValues[side];
    const widened = (): number =>
      this.widestStrings +
      total(lengths.entries(), ([column, length]) => Math.max(length - longest[column], 0));
    while (sizes.workspaceBytes(widened()) > workspaces.permanentBytes) {
      await task.alone(async () => {
        const trial = reservation.tryReserve(sizes.workspaceBytes(widened()));
        if (trial) trial.release();
        else await reservation.shrink();
        await this.exclusively(async () => {
          const [widest, bytes] = [widened(), sizes.workspaceBytes(widened())];
          if (bytes > workspaces.permanentBytes)
            await workspaces.enlarge(bytes, `a row of ${formatBytes(widest)}`, widest);
        });
      });
    }
    this.widestStrings = widened();
    for (const [column, length] of lengths.entries()) longest[column] = Math.max(longest[column], length);
  }
}
