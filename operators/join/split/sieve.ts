import { batchBytesFor } from "../../../columns/batch-size.ts";
import { stringBytes } from "../../../columns/fit-rows.ts";
import type { Block } from "../../../memory/block.ts";
import type { Pile } from "../piles/pile.ts";
import { packRows, Rows } from "../rows.ts";
import type { SideShape } from "../shape.ts";
import type { Workshop } from "../workshop.ts";
import type { KeyFilter } from "./key-filter.ts";
import { siftJob } from "./split-job.ts";

interface SieveSetting {
  readonly shape: SideShape;
  /** As the other side was split. */
  readonly depth: number;
  /** For each part, its place in `piles`. */
  readonly places: readonly number[];
  /** The first is for rows that are dropped, and stays empty. The last is that of the task that goes on now. */
  readonly piles: readonly Pile[];
  readonly filter: KeyFilter | undefined;
}

/**
 * Stands before an input whose other side has been split, and of which only some parts are in memory. It
 * lets the rows of those parts through and spills the rest, so their task need not know of the others.
 */
export class Sieve {
  readonly #shop: Workshop;
  readonly #setting: Omit<SieveSetting, "filter">;
  #filter: KeyFilter | undefined;

  constructor(shop: Workshop, { filter, ...setting }: SieveSetting) {
    this.#shop = shop;
    this.#setting = setting;
    this.#filter = filter;
  }

  /** Gives the rows that pass, unless there are none or they had to be spilled for want of room. */
  async sift(rows: Rows, scratch: Block): Promise<Rows | undefined> {
    const { scope, reservation } = this.#shop;
    const { shape, depth, places, piles } = this.#setting;
    const { store } = piles[0];
    const strings = stringBytes(scope.machine, rows.select(shape), 0, rows.count);
    const block = reservation.tryReserve(batchBytesFor(store.storages, rows.count, strings));
    const filter = this.#filter?.isWorthATest() ? this.#filter : undefined;
    const { selection, ends, matchlessFraction } = await scope.run(siftJob, {
      shape,
      rows: packRows([rows]),
      scratch: scratch.extent,
      parts: places.length - 1,
      places,
      depth,
      filter: filter?.extent,
      fillsFilter: false,
      keepsMatchless: false,
      to: block?.extent,
    });
    filter?.noteRejected(matchlessFraction);
    await store.write(selection, ends, piles);
    const passed = selection.rows - ends[ends.length - 1];
    if (block && passed > 0) return new Rows({ block, rows: passed }, false);
    block?.release();
    return undefined;
  }

  /** The workshop must have settled. It goes on sifting without. */
  releaseFilter(): void {
    this.#filter?.release();
    this.#filter = undefined;
  }
}
