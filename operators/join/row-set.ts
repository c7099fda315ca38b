// The rows that a join holds. Spilled ones are lists of pieces, of which under 128 are on the heap and the rest in a
// log on disk.

import { type Batch, rowsOf } from "../../columns/batch.ts";
import { type Selection, selectRange } from "../../columns/selection.ts";
import { type Schema, type Storage, storagesOf } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import type { Extent } from "../../memory/free-list.ts";
import { defineJob } from "../../runtime/job.ts";
import { append, readExactly } from "../../spill/file-io.ts";
import { SpillFile } from "../../spill/spill-file.ts";
import { type SpillFormat, windowBytesFor } from "../../spill/spill-format.ts";
import { type RunPosition, readSpilledBatch } from "../../spill/spill-reader.ts";
import { spillCorruptError } from "../../spill/spill-space.ts";
import { type SpilledRun, SpillStore } from "../../spill/spill-writer.ts";
import type { OperatorContext } from "../operator.ts";
import type { JoinMemory } from "./memory.ts";

/** A piece is listed as numbers. As objects they would outlive garbage collections, and V8 would grow the host's heap. */
const NUMBERS_PER_PIECE = 4;
export const PIECES_PER_PAGE = 64;
const NO_PAGE = -1;

// A page is an array of floats: its pieces, the position of the page before it in its list, and a checksum of all that.
const PREVIOUS = PIECES_PER_PAGE * NUMBERS_PER_PIECE;
const CHECKSUM = PREVIOUS + 1;
const SCRAMBLER = 0x85ebca77;

function checksumOf(page: Float64Array, position: number): number {
  return new Int32Array(page.buffer, 0, 2 * CHECKSUM).reduce((sum, word) => {
    const mixed = Math.imul(sum ^ word, SCRAMBLER);
    return mixed ^ (mixed >>> 15);
  }, position + 1);
}

/**
 * Keeps long lists of pieces on disk, so that the heap does not grow with the input. A page never changes,
 * so lists may share it, and is so small that a job would take longer to send than it does to write.
 */
export class PieceLog {
  readonly #context: OperatorContext;
  #file: SpillFile | undefined;

  constructor(context: OperatorContext) {
    this.#context = context;
    context.scope.defer(() => this.#file?.close());
  }

  /** Gives the position of the page, which must be full. */
  write(numbers: readonly number[], previous: number): number {
    const { tail, size } = this.#open();
    const page = Float64Array.of(...numbers, previous, 0);
    page[CHECKSUM] = checksumOf(page, size);
    append(tail, new Uint8Array(page.buffer));
    this.#context.spilled.spilledBytes += page.byteLength;
    return size;
  }

  read(at: number): [numbers: number[], previous: number] {
    const { fd, folder } = this.#open().tail;
    const page = new Float64Array(CHECKSUM + 1);
    readExactly(fd, folder, at, new Uint8Array(page.buffer));
    if (page[CHECKSUM] === checksumOf(page, at)) return [[...page.subarray(0, PREVIOUS)], page[PREVIOUS]];
    throw spillCorruptError(folder, at, "a list of batches does not match its checksum");
  }

  #open(): SpillFile {
    // After the query's end, the descriptor may belong to someone else.
    this.#context.scope.signal.throwIfAborted();
    this.#file ??= new SpillFile(this.#context.spillSpace);
    return this.#file;
  }
}

/** One batch of a spilled run. */
interface Piece {
  readonly fd: number;
  readonly position: number;
  readonly rows: number;
  /** A block of this size holds it. */
  readonly bytes: number;
}

/** A piece, with what it takes to read it. */
export type OpenPiece = Piece & RunPosition;

interface PieceRead {
  readonly format: SpillFormat;
  readonly piece: OpenPiece;
  readonly window: Extent;
  readonly workspace: Extent;
}

export const readPieceJob = defineJob(
  "join read",
  (machine, { format, piece, window, workspace }: PieceRead) => {
    readSpilledBatch(machine, format, piece, window, workspace);
    if (rowsOf(machine, window.address) !== piece.rows)
      throw spillCorruptError(format.folder, piece.position, `a batch does not have its ${piece.rows} rows`);
  },
);

/** Where the pieces of one side, or of the output, are written. */
export class PieceStore {
  readonly storages: readonly Storage[];
  readonly spills: SpillStore;
  readonly log: PieceLog;
  readonly #memory: JoinMemory;
  /** By descriptor, the files that have pieces in use. The latest run is held for all of those, which keeps one open. */
  readonly #homes: { readonly run: SpilledRun; pieces: number }[] = [];

  constructor(memory: JoinMemory, log: PieceLog, schema: Schema) {
    const { scope, spillSpace, spilled } = memory.context;
    this.storages = storagesOf(schema);
    this.spills = new SpillStore(scope, spillSpace, spilled, schema);
    this.log = log;
    this.#memory = memory;
  }

  /** Writes the rows up to the last of `ends` as one run, and adds each of its parts to a set. */
  async write({ columns }: Selection, ends: readonly number[], sets: readonly RowSet[]): Promise<void> {
    const selection = { columns, rows: ends[ends.length - 1] };
    if (selection.rows === 0) return;
    const { sizes } = this.#memory;
    const parts = {
      selection,
      ends,
      batchBytes: sizes.pieceBytes(this.storages),
      batchRows: sizes.pieceRows,
    };
    await this.#memory.withWorkspace(async (workspace) => {
      const writer = this.spills.createWriter();
      const batches = await writer.writeParts(parts, workspace);
      const run = await writer.finish();
      const before = this.#homes[run.fd]?.pieces ? this.#homes[run.fd] : undefined;
      const [earlier, latest] = before && before.run.end > run.end ? [run, before.run] : [before?.run, run];
      earlier?.release();
      this.#homes[run.fd] = { run: latest, pieces: batches.length + (before?.pieces ?? 0) };
      for (const { part, position, rows, bytes } of batches)
        sets[part].add({ fd: run.fd, position, rows, bytes });
    });
  }

  open({ fd, position, rows, bytes }: Piece): OpenPiece {
    const { run } = this.#homes[fd];
    return { fd: run.startReading(), position, rows, bytes, end: run.end };
  }

  /** Reads a piece for the last time, into the minimum unless it is a wide row. */
  async read(piece: Piece): Promise<Batch> {
    const { reservation, sizes, workspaces, context } = this.#memory;
    const bytes = windowBytesFor(this.storages, piece.bytes);
    workspaces.shrink();
    const block =
      (bytes <= sizes.windowBytes() ? reservation.tryTake(bytes) : undefined) ??
      (await reservation.reserveGrowth(bytes, `a row of ${formatBytes(bytes)}`));
    const read = { format: this.spills.format, piece: this.open(piece), window: block.extent };
    await this.#memory.withWorkspace((workspace) => context.scope.run(readPieceJob, { workspace, ...read }));
    this.release(piece);
    return { block, rows: piece.rows };
  }

  /** For a piece that is now listed once more. */
  share({ fd }: Piece): void {
    this.#homes[fd].pieces++;
  }

  release({ fd }: Piece): void {
    const home = this.#homes[fd];
    if (--home.pieces === 0) home.run.release();
  }
}

export interface Size {
  readonly rows: number;
  readonly bytes: number;
}

/** Says whether to take a piece, given the size and the number of those that would then have been taken. */
type Accepts = (taken: Size & { readonly pieces: number }, piece: Piece) => boolean;

const PAGE_NUMBERS = PIECES_PER_PAGE * NUMBERS_PER_PIECE;

/** Rows that a join has taken in, in no order: batches in memory, and spilled pieces of any number of runs. */
export class RowSet implements Size {
  readonly store: PieceStore;
  readonly held: Batch[] = [];
  /** Those on their way to the disk are counted too. */
  rows = 0;
  bytes = 0;
  pieces = 0;
  /** Fewer than two pages of pieces. The others are listed in the log. */
  #numbers: number[] = [];
  #lastPage = NO_PAGE;

  constructor(store: PieceStore) {
    this.store = store;
  }

  keep(batch: Batch): void {
    this.held.push(batch);
    this.#count(batch.rows, batch.block.size);
  }

  takeHeld(): Batch | undefined {
    const batch = this.held.shift();
    if (batch) this.#count(-batch.rows, -batch.block.size);
    return batch;
  }

  add({ fd, position, rows, bytes }: Piece): void {
    this.pieces++;
    this.#count(rows, bytes);
    if (this.#numbers.push(fd, position, rows, bytes) === 2 * PAGE_NUMBERS)
      this.#lastPage = this.store.log.write(this.#numbers.splice(PAGE_NUMBERS), this.#lastPage);
  }

  /** Takes pieces out, up to the first that is not accepted. */
  *take(accepts: Accepts = () => true): Generator<Piece> {
    for (let taken = { rows: 0, bytes: 0, pieces: 0 }; this.pieces > 0; ) {
      if (this.#numbers.length === 0) [this.#numbers, this.#lastPage] = this.store.log.read(this.#lastPage);
      const [fd, position, rows, bytes] = this.#numbers;
      const piece = { fd, position, rows, bytes };
      taken = { rows: taken.rows + rows, bytes: taken.bytes + bytes, pieces: taken.pieces + 1 };
      if (!accepts(taken, piece)) return;
      this.#numbers.splice(0, NUMBERS_PER_PIECE);
      this.pieces--;
      this.#count(-rows, -bytes);
      yield piece;
    }
  }

  /** Moves another set's pieces into this one. */
  absorb(other: RowSet, accepts?: Accepts): this {
    for (const piece of other.take(accepts)) this.add(piece);
    return this;
  }

  write(selection: Selection): Promise<void> {
    return this.store.write(selection, [selection.rows], [this]);
  }

  /** Within an exclusive step. */
  async spill(): Promise<void> {
    const writes = this.held.splice(0).map(async ({ block, rows }) => {
      await this.write(selectRange({ batch: block.address, start: 0, end: rows }, this.store.storages));
      this.#count(-rows, -block.size);
      block.release();
    });
    await Promise.all(writes);
  }

  /** Another list of the same pieces, for reading them twice. No batch may be held. */
  copy(): RowSet {
    for (const piece of this.#clone().take()) this.store.share(piece);
    return this.#clone();
  }

  discard(): void {
    while (this.held.length > 0) this.takeHeld()?.block.release();
    for (const piece of this.take()) this.store.release(piece);
  }

  #count(rows: number, bytes: number): void {
    this.rows += rows;
    this.bytes += bytes;
  }

  #clone(): RowSet {
    const clone = new RowSet(this.store);
    [clone.rows, clone.bytes, clone.pieces] = [this.rows, this.bytes, this.pieces];
    [clone.#numbers, clone.#lastPage] = [[...this.#numbers], this.#lastPage];
    return clone;
  }
}
