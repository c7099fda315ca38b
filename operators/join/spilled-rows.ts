import type { Selection } from "../../columns/selection.ts";
import type { Storage } from "../../columns/storage.ts";
import { storagesOf } from "../../columns/storage.ts";
import type { Schema } from "../../columns/types.ts";
import type { RunPosition } from "../../spill/spill-reader.ts";
import { SpillStore } from "../../spill/spill-store.ts";
import type { SpilledRun } from "../../spill/spill-writer.ts";
import type { JoinMemory } from "./memory.ts";
import type { Piece } from "./piece-log.ts";
import { NO_PAGE, PIECES_PER_PAGE, PieceList, type PieceLog } from "./piece-log.ts";

/** A file that has pieces in use. Its latest run is held for all of them, which keeps it open. */
interface Home {
  readonly run: SpilledRun;
  pieces: number;
}

/** Where the pieces of one side, or of the output, are written. */
export class PieceStore {
  readonly storages: readonly Storage[];
  readonly spills: SpillStore;
  readonly log: PieceLog;
  readonly #memory: JoinMemory;
  /** By descriptor. */
  readonly #homes: Home[] = [];

  constructor(memory: JoinMemory, schema: Schema) {
    this.storages = storagesOf(schema);
    this.spills = new SpillStore(
      memory.context.scope,
      memory.context.spillSpace,
      memory.context.spilled,
      schema,
    );
    this.log = memory.log;
    this.#memory = memory;
  }

  /** Writes the rows up to the last of `ends` as one run, and adds each of its parts to a partition. */
  async write(
    { columns }: Selection,
    ends: readonly number[],
    partitions: readonly { add(piece: Piece): void }[],
  ): Promise<void> {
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
      this.#hold(run, batches.length);
      for (const { part, position, rows, bytes } of batches) {
        partitions[part].add({ fd: run.fd, position, rows, bytes });
      }
    });
  }

  startReading({ fd, position }: Piece): RunPosition {
    const { run } = this.#homes[fd];
    return { fd: run.startReading(), position, end: run.end };
  }

  /** For a piece that is now listed once more. */
  share({ fd }: Piece): void {
    this.#homes[fd].pieces++;
  }

  release({ fd }: Piece): void {
    const home = this.#homes[fd];
    if (--home.pieces === 0) home.run.release();
  }

  #hold(run: SpilledRun, pieces: number): void {
    const before = this.#homes[run.fd]?.pieces ? this.#homes[run.fd] : undefined;
    const [earlier, latest] = before && before.run.end > run.end ? [run, before.run] : [before?.run, run];
    earlier?.release();
    this.#homes[run.fd] = { run: latest, pieces: pieces + (before?.pieces ?? 0) };
  }
}

/** Spilled rows in no order, as pieces of any number of runs. It has no file or buffer of its own. */
export class SpilledRows {
  readonly store: PieceStore;
  rows = 0;
  bytes = 0;
  /** Fewer than two pages' worth. The others are listed in the log. */
  #atHand = new PieceList();
  #lastPage = NO_PAGE;

  constructor(store: PieceStore) {
    this.store = store;
  }

  add(piece: Piece): void {
    this.#keep(piece);
    this.rows += piece.rows;
    this.bytes += piece.bytes;
  }

  write(selection: Selection): Promise<void> {
    return this.store.write(selection, [selection.rows], [this]);
  }

  /** The next pieces, up to `most` and up to a page's worth, which stay listed. */
  peek(most: number): Piece[] {
    if (this.#atHand.length < PIECES_PER_PAGE && this.#lastPage !== NO_PAGE) {
      const { pieces, previous } = this.store.log.read(this.#lastPage);
      for (const piece of pieces) this.#atHand.push(piece);
      this.#lastPage = previous;
    }
    return this.#atHand.slice(0, Math.min(most, PIECES_PER_PAGE));
  }

  /** Removes what `peek` gives. */
  take(most: number): Piece[] {
    const pieces = this.peek(most);
    this.#atHand.remove(0, pieces.length);
    for (const { rows, bytes } of pieces) {
      this.rows -= rows;
      this.bytes -= bytes;
    }
    return pieces;
  }

  /** Moves all of the others into these. */
  absorb(other: SpilledRows): this {
    if (this.#lastPage === NO_PAGE) [this.#lastPage, other.#lastPage] = [other.#lastPage, NO_PAGE];
    this.rows += other.rows;
    this.bytes += other.bytes;
    for (const piece of other.#pieces()) this.#keep(piece);
    other.#clear();
    return this;
  }

  /** Another list of the same pieces, for reading them twice. */
  copy(): SpilledRows {
    for (const piece of this.#pieces()) this.store.share(piece);
    const copy = new SpilledRows(this.store);
    [copy.rows, copy.bytes] = [this.rows, this.bytes];
    for (const piece of this.#atHand.slice()) copy.#atHand.push(piece);
    copy.#lastPage = this.#lastPage;
    return copy;
  }

  discard(): void {
    for (const piece of this.#pieces()) this.store.release(piece);
    this.#clear();
  }

  #keep(piece: Piece): void {
    this.#atHand.push(piece);
    if (this.#atHand.length < 2 * PIECES_PER_PAGE) return;
    const pieces = this.#atHand.slice(PIECES_PER_PAGE);
    this.#atHand.remove(PIECES_PER_PAGE, 2 * PIECES_PER_PAGE);
    this.#lastPage = this.store.log.write({ pieces, previous: this.#lastPage });
  }

  *#pieces(): Generator<Piece> {
    yield* this.#atHand.slice();
    for (let position = this.#lastPage; position !== NO_PAGE; ) {
      const { pieces, previous } = this.store.log.read(position);
      yield* pieces;
      position = previous;
    }
  }

  #clear(): void {
    [this.rows, this.bytes, this.#atHand, this.#lastPage] = [0, 0, new PieceList(), NO_PAGE];
  }
}
