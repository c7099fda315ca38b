import type { Batch } from "../../columns/batch.ts";
import type { Selection } from "../../columns/selection.ts";
import { selectRange } from "../../columns/selection.ts";
import { NO_PAGE, NUMBERS_PER_PIECE, PIECES_PER_PAGE } from "./piece-log.ts";
import type { Piece, PieceStore } from "./piece-store.ts";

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
