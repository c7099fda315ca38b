import type { Block } from "../../../memory/block.ts";
import type { Extent } from "../../../memory/free-list.ts";
import { KiB, MiB } from "../../../memory/sizes.ts";
import type { Workshop } from "../workshop.ts";

const LIMITS = { least: 4 * KiB, most: 4 * MiB, partOfBudget: 1 / 8 };
/** A filter that rejects less than this fraction of a chunk rests for some chunks, since a test is a cache miss. */
const WORTH_TESTING = 1 / 8;
const RESTED_CHUNKS = 8;

/** A Bloom filter of the keys of the side that is split first. */
export class KeyFilter {
  readonly #block: Block;
  #rest = 0;

  private constructor(block: Block) {
    this.#block = block;
  }

  /** As large as the pool allows, up to the limits. */
  static tryCreate({ reservation, budget, scope }: Workshop): KeyFilter | undefined {
    for (let bytes = Math.min(LIMITS.most, budget * LIMITS.partOfBudget); bytes >= LIMITS.least; bytes /= 2) {
      const block = reservation.tryReserve(bytes);
      if (block === undefined) continue;
      scope.machine.kernels.fillBytes(block.address, 0, block.size);
      return new KeyFilter(block);
    }
    return undefined;
  }

  get extent(): Extent {
    return this.#block.extent;
  }

  /** Asked once for each chunk of the other side. */
  isWorthATest(): boolean {
    return this.#rest-- <= 0;
  }

  noteRejected(fraction: number): void {
    this.#rest = fraction < WORTH_TESTING ? RESTED_CHUNKS : 0;
  }

  release(): void {
    this.#block.release();
  }
}
