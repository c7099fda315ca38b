import type { Block } from "../memory/block.ts";
import type { Reservation } from "../memory/reservation.ts";

/**
 * Working blocks that jobs take turns with. One is always there; more are growth. They are kept between
 * uses, since batches would soon cut up the gap that a large one leaves.
 */
export class SpareBlocks {
  readonly #reservation: Reservation;
  #permanent: Block;
  #spare: Block[];
  readonly #waiting: ((block: Block) => void)[] = [];

  constructor(reservation: Reservation, permanent: Block) {
    this.#reservation = reservation;
    this.#permanent = permanent;
    this.#spare = [permanent];
  }

  /** @param newBytes the size of a new block, if one is needed: more than `bytes` makes it fit later uses */
  tryBorrow(bytes: number, newBytes = bytes): Block | undefined {
    const index = this.#spare.findIndex(({ size }) => size >= bytes);
    if (index >= 0) return this.#spare.splice(index, 1)[0];
    this.shrink();
    return this.#reservation.tryReserve(newBytes);
  }

  /** A block as large as the permanent one. For those who borrow no smaller ones. */
  async borrow(): Promise<Block> {
    return this.tryBorrow(this.#permanent.size) ?? new Promise((resolve) => this.#waiting.push(resolve));
  }

  giveBack(block: Block): void {
    const waiter = this.#waiting.shift();
    if (waiter) waiter(block);
    else this.#spare.push(block);
  }

  /** Releases the spare blocks but for the permanent one. */
  shrink(): void {
    for (const block of this.#spare) if (block !== this.#permanent) block.release();
    this.#spare = this.#spare.filter((block) => block === this.#permanent);
  }

  get permanentBytes(): number {
    return this.#permanent.size;
  }

  /** Replaces the permanent block with a larger one. Nothing may be borrowed. */
  async enlarge(bytes: number, purpose: string, valueBytes?: number): Promise<void> {
    this.release();
    this.#permanent = await this.#reservation.reserve(bytes, purpose, { valueBytes });
    this.#spare = [this.#permanent];
  }

  release(): void {
    for (const block of this.#spare.splice(0)) block.release();
  }
}
