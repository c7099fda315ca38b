import type { Block } from "../memory/block.ts";
import type { Reservation } from "../memory/reservation.ts";
import { Conditions } from "../runtime/conditions.ts";

/**
 * Working blocks that jobs take turns with. One is always there; more are growth. They are kept between
 * uses, since batches would soon cut up the gap that a large one leaves.
 */
export class SpareBlocks {
  readonly #reservation: Reservation;
  readonly #conditions = new Conditions();
  #permanent: Block;
  #spare: Block[];
  #borrowed = 0;
  #isEnlarging = false;

  constructor(reservation: Reservation, permanent: Block) {
    this.#reservation = reservation;
    this.#permanent = permanent;
    this.#spare = [permanent];
  }

  get permanentBytes(): number {
    return this.#permanent.size;
  }

  /** @param newBytes the size of a new block, if one is needed: more than `bytes` makes it fit later uses */
  tryBorrow(bytes: number, newBytes = bytes): Block | undefined {
    const index = this.#spare.findIndex(({ size }) => size >= bytes);
    if (index < 0) this.shrink();
    const block = index >= 0 ? this.#spare.splice(index, 1)[0] : this.#reservation.tryReserve(newBytes);
    if (block) this.#borrowed++;
    return block;
  }

  /** A block as large as the permanent one. */
  async borrow(): Promise<Block> {
    for (;;) {
      const block = this.#isEnlarging ? undefined : this.tryBorrow(this.#permanent.size);
      if (block) return block;
      await this.#conditions.until(() => this.#spare.includes(this.#permanent));
    }
  }

  giveBack(block: Block): void {
    this.#borrowed--;
    this.#spare.push(block);
    this.#conditions.review();
  }

  /** Releases the spare blocks but for the permanent one. */
  shrink(): void {
    for (const block of this.#spare) if (block !== this.#permanent) block.release();
    this.#spare = this.#spare.filter((block) => block === this.#permanent);
  }

  /** Replaces the permanent block with a larger one, which is growth. */
  async enlarge(bytes: number, purpose: string, valueBytes?: number): Promise<void> {
    while (this.#borrowed > 0) await this.#conditions.until(() => this.#borrowed === 0);
    this.#isEnlarging = true;
    this.release();
    this.#permanent = await this.#reservation.reserveGrowth(bytes, purpose, { valueBytes });
    this.#isEnlarging = false;
    this.#spare = [this.#permanent];
    this.#reservation.onCompact = () => this.#moveAside();
    this.#conditions.review();
  }

  #moveAside(): void {
    const index = this.#spare.indexOf(this.#permanent);
    if (index < 0) return;
    this.#permanent = this.#reservation.moveToEnd(this.#permanent);
    this.#spare[index] = this.#permanent;
  }

  release(): void {
    for (const block of this.#spare.splice(0)) block.release();
  }
}
