import type { Selection } from "../../../columns/selection.ts";
import { NO_PAGE, PIECES_PER_PAGE, type Piece } from "./ledger.ts";
import { PieceList } from "./piece-list.ts";
import type { PileStore } from "./pile-store.ts";

/** Spilled rows in no order, as pieces of any number of runs. It has no file or buffer of its own. */
export class Pile {
  readonly store: PileStore;
  rows = 0;
  bytes = 0;
  /** Fewer than two pages' worth. The others are listed in the ledger. */
  #atHand = new PieceList();
  #lastPage = NO_PAGE;

  constructor(store: PileStore) {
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

  /** The next pieces, up to `most` and up to a page's worth, which stay in the pile. */
  peek(most: number): Piece[] {
    if (this.#atHand.length < PIECES_PER_PAGE && this.#lastPage !== NO_PAGE) {
      const { pieces, previous } = this.store.ledger.read(this.#lastPage);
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

  /** Moves all of another pile into this one. */
  absorb(other: Pile): this {
    if (this.#lastPage === NO_PAGE) [this.#lastPage, other.#lastPage] = [other.#lastPage, NO_PAGE];
    this.rows += other.rows;
    this.bytes += other.bytes;
    for (const piece of other.#pieces()) this.#keep(piece);
    other.#clear();
    return this;
  }

  /** Another pile of the same pieces, for reading them twice. */
  copy(): Pile {
    for (const piece of this.#pieces()) this.store.share(piece);
    const copy = new Pile(this.store);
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
    this.#lastPage = this.store.ledger.write({ pieces, previous: this.#lastPage });
  }

  *#pieces(): Generator<Piece> {
    yield* this.#atHand.slice();
    for (let position = this.#lastPage; position !== NO_PAGE; ) {
      const { pieces, previous } = this.store.ledger.read(position);
      yield* pieces;
      position = previous;
    }
  }

  #clear(): void {
    [this.rows, this.bytes, this.#atHand, this.#lastPage] = [0, 0, new PieceList(), NO_PAGE];
  }
}
