import type { Batch } from "../../columns/batch.ts";
import { rowsOf } from "../../columns/batch.ts";
import { batchBytesFor, maxBatchRows } from "../../columns/batch-size.ts";
import { gather } from "../../columns/gather.ts";
import { selectRange } from "../../columns/selection.ts";
import { formatBytes } from "../../errors/messages.ts";
import { Arena } from "../../memory/arena.ts";
import { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import { spillCorruptError } from "../../spill/spill-errors.ts";
import type { SpillFormat } from "../../spill/spill-format.ts";
import type { RunPosition } from "../../spill/spill-reader.ts";
import { readSpilledBatch } from "../../spill/spill-reader.ts";
import { windowBytesFor } from "../../spill/spill-sizes.ts";
import { concatenate, concatenatingBytes } from "../batches/concatenate.ts";
import type { JoinMemory } from "./memory.ts";
import { MOST_MERGED } from "./sizes.ts";
import { SpilledRows } from "./spilled-rows.ts";

interface Read {
  readonly format: SpillFormat;
  readonly pieces: readonly (RunPosition & { readonly rows: number; readonly windowBytes: number })[];
  /** Holds all the windows and what it takes to join them. Without it there is one piece, and `to` is its window. */
  readonly staging: Extent | undefined;
  readonly workspace: Extent;
  readonly to: Extent;
}

/** Reads pieces back as one batch. */
export const readPiecesJob = defineJob(
  "join read",
  (machine, { format, pieces, staging, workspace, to }: Read) => {
    const arena = new Arena(staging ?? to);
    const slices = pieces.map((piece) => {
      const window = { address: arena.take(piece.windowBytes), size: piece.windowBytes };
      readSpilledBatch(machine, format, piece, window, workspace);
      if (rowsOf(machine, window.address) === piece.rows)
        return { batch: window.address, start: 0, end: piece.rows };
      throw spillCorruptError(format.folder, piece.position, `a batch does not have its ${piece.rows} rows`);
    });
    const selection = staging && concatenate(machine, slices, format.storages, arena);
    if (selection) gather(machine, selection, 0, selection.rows, to);
  },
);

interface ReadSize {
  readonly rows: number;
  /** Of the batch that is made. */
  readonly bytes: number;
  /** Where pieces are read before they are joined; 0 for one piece. */
  readonly stagingBytes: number;
}

/** How many of the next pieces make one batch within the limits. At least one does. */
function planRead(spilled: SpilledRows, most: ReadSize): ReadSize & { readonly pieces: number } {
  const { storages } = spilled.store;
  const [first, ...others] = spilled.peek(MOST_MERGED);
  const empty = batchBytesFor(storages, 0);
  let { rows, bytes } = first;
  let windows = windowBytesFor(storages, bytes);
  let read = { pieces: 1, rows, bytes: windows, stagingBytes: 0 };
  for (const piece of others) {
    rows += piece.rows;
    bytes += piece.bytes - empty;
    windows += windowBytesFor(storages, piece.bytes);
    const stagingBytes = windows + concatenatingBytes(rows, read.pieces + 1);
    if (rows > most.rows || bytes > most.bytes || stagingBytes > most.stagingBytes) break;
    read = { pieces: read.pieces + 1, rows, bytes, stagingBytes };
  }
  return read;
}

/** Rows that a join has taken in, in no order: some in memory, and the rest spilled. */
export class RowSet {
  readonly held: Batch[] = [];
  readonly spilled: SpilledRows;
  readonly #memory: JoinMemory;
  /** On their way to the disk. A set is looked at between exclusive steps too, and must not seem to have lost them. */
  #leaving: readonly Batch[] = [];

  constructor(memory: JoinMemory, spilled: SpilledRows) {
    this.#memory = memory;
    this.spilled = spilled;
  }

  get rows(): number {
    return this.spilled.rows + total([...this.held, ...this.#leaving], ({ rows }) => rows);
  }

  get bytes(): number {
    return this.spilled.bytes + total([...this.held, ...this.#leaving], ({ block }) => block.size);
  }

  /** Another set for rows of the same side. */
  sibling(spilled = new SpilledRows(this.spilled.store)): RowSet {
    return new RowSet(this.#memory, spilled);
  }

  /**
   * Takes a batch out. One that is `fromMinimum` must be released before the next is taken.
   *
   * @param wanted "least" is no more than the minimum has room for a table of; "growth" gives up if the pool is full
   */
  take(wanted: "any" | "least" | "growth"): Promise<Batch | undefined> {
    const { exclusively, context } = this.#memory;
    return exclusively(async () => {
      if (wanted === "least") await this.spill();
      const reads: Promise<void>[] = [];
      while (
        wanted !== "least" &&
        this.held.length === 0 &&
        this.spilled.rows > 0 &&
        reads.length < context.sizing.tasks
      ) {
        const read = this.#tryReadBatch();
        if (read === undefined) break;
        reads.push(read);
      }
      await Promise.all(reads);
      if (this.held.length === 0 && this.spilled.rows > 0 && wanted !== "growth") await this.#readLeast();
      return this.held.shift();
    });
  }

  /** Within an exclusive step. */
  async spill(): Promise<void> {
    this.#leaving = this.held.splice(0);
    const writes = this.#leaving.map(async ({ block, rows }) => {
      await this.spilled.write(
        selectRange({ batch: block.address, start: 0, end: rows }, this.spilled.store.storages),
      );
      block.release();
    });
    await Promise.all(writes);
    this.#leaving = [];
  }

  discard(): void {
    for (const { block } of this.held.splice(0)) block.release();
    this.spilled.discard();
  }

  #tryReadBatch(): Promise<void> | undefined {
    const { reservation, sizes } = this.#memory;
    const rows = maxBatchRows(this.spilled.store.storages, sizes.batchBytes);
    const { pieces, bytes, stagingBytes } = planRead(this.spilled, {
      rows,
      bytes: sizes.batchBytes,
      stagingBytes: Infinity,
    });
    const to = reservation.tryReserve(bytes);
    const staging = to && pieces > 1 ? reservation.tryReserve(stagingBytes) : undefined;
    if (to && (pieces === 1 || staging))
      return this.#read(pieces, to, staging).then(() => staging?.release());
    to?.release();
    return undefined;
  }

  /** One piece, or as many scraps as would make one. A wide row needs a block of its own. */
  async #readLeast(): Promise<void> {
    const memory = this.#memory;
    const { sizes, scratch, window, reservation } = memory;
    const most = {
      rows: sizes.pieceRows,
      bytes: sizes.pieceBytes(this.spilled.store.storages),
      stagingBytes: scratch.permanentBytes,
    };
    const { pieces, bytes } = planRead(this.spilled, most);
    if (bytes > window.size) memory.releaseSpares();
    const to =
      bytes > window.size
        ? await reservation.reserveGrowth(bytes, `a row of ${formatBytes(bytes)}`)
        : new Block(window, true, undefined);
    const staging = pieces > 1 ? await scratch.borrow() : undefined;
    await this.#read(pieces, to, staging);
    if (staging) scratch.giveBack(staging);
  }

  async #read(count: number, to: Block, staging: Block | undefined): Promise<void> {
    const { store } = this.spilled;
    const taken = this.spilled.take(count);
    const pieces = taken.map((piece) => ({
      rows: piece.rows,
      windowBytes: windowBytesFor(store.storages, piece.bytes),
      ...store.startReading(piece),
    }));
    const read = { format: store.spills.format, pieces, staging: staging?.extent, to: to.extent };
    await this.#memory.withWorkspace((workspace) =>
      this.#memory.context.scope.run(readPiecesJob, { workspace, ...read }),
    );
    for (const piece of taken) store.release(piece);
    this.held.push({ block: to, rows: total(taken, ({ rows }) => rows) });
  }
}
