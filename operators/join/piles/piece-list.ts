import { NUMBERS_PER_PIECE, PIECES_PER_PAGE, type Piece } from "./ledger.ts";

const NONE = new Float64Array(0);

/**
 * Up to two pages of pieces, as numbers. As objects they would each outlive a few garbage collections, and
 * V8 answers that by growing the host's heap.
 */
export class PieceList {
  length = 0;
  #numbers = NONE;

  push({ fd, position, rows, bytes }: Piece): void {
    if (this.#numbers === NONE) this.#numbers = new Float64Array(2 * PIECES_PER_PAGE * NUMBERS_PER_PIECE);
    this.#numbers.set([fd, position, rows, bytes], this.length++ * NUMBERS_PER_PIECE);
  }

  slice(start = 0, end = Infinity): Piece[] {
    const numbers = this.#numbers;
    const pieces: Piece[] = [];
    for (let index = start; index < Math.min(end, this.length); index++) {
      const at = index * NUMBERS_PER_PIECE;
      pieces.push({
        fd: numbers[at],
        position: numbers[at + 1],
        rows: numbers[at + 2],
        bytes: numbers[at + 3],
      });
    }
    return pieces;
  }

  remove(start: number, end: number): void {
    this.#numbers.copyWithin(start * NUMBERS_PER_PIECE, end * NUMBERS_PER_PIECE);
    this.length -= end - start;
  }
}
