// What a join's build keys say of the rows that can match. A filter travels down the probe side on the target, and
// is made only if a source asks, and has so many more rows than the table that it is likely to pay.

import { readColumn, rowsOf } from "../../columns/batch.ts";
import { bitmapBytes } from "../../columns/batch-size.ts";
import { placeBatch, REF_BYTES } from "../../columns/slices.ts";
import { widthOf } from "../../columns/storage.ts";
import type { Bounds } from "../../functions/types/exact-types.ts";
import { FLOATING, SIGNED } from "../../kernels/layout/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import { clamp, MiB } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { TargetFilter } from "../../runtime/pipeline.ts";
import { filtersOn } from "../../runtime/pipeline.ts";
import type { Stretch } from "./index-job.ts";
import { hashKeys } from "./keys.ts";
import type { JoinMemory } from "./memory.ts";
import type { JoinKey, JoinShape, Side } from "./shape.ts";
import { givesUnmatched, otherSide } from "./shape.ts";
import { Table } from "./table.ts";

/** How many times the table's rows a source must have, for a set of their keys to be worth making. */
const LEAST_RATIO = 8;
/** A bitmap is so much quicker than a Bloom filter that it is chosen even where it is larger, up to either size. */
const MOST_BITMAP_BYTES = { inAll: MiB, perRow: 16 };
const BLOOM_BYTES_PER_ROW = 2;

/** A bitmap of the keys from `least` to `least + span`, or without those a Bloom filter. */
export interface KeySet extends Extent {
  readonly range?: { readonly least: bigint; readonly span: number } | undefined;
}

export const keyFilterJob = defineJob(
  "join key filter",
  (machine, { batches, scratch, key, set }: Stretch & { key: JoinKey; set: KeySet }): number => {
    const { kernels } = machine;
    for (const batch of batches) {
      const rows = rowsOf(machine, batch);
      if (set.range) {
        const { validity, values } = readColumn(machine, batch, key.column);
        kernels.addToKeyBitmap(
          set.address,
          set.range.least,
          set.range.span,
          values,
          widthOf(key.storage),
          validity,
          rows,
        );
      } else {
        const arena = new Arena(scratch);
        hashKeys(machine, [key], placeBatch(machine, batch, rows, arena), arena.next);
        kernels.addToKeyFilter(set.address, set.size / REF_BYTES, arena.next, rows);
      }
    }
    return 0;
  },
);

export class KeyFilter {
  readonly memory: JoinMemory;
  readonly keys: readonly JoinKey[];
  /** The steps that read it. */
  readonly users = new Set<{ withdraw(): Promise<void> }>();
  /** Of an integer key. If no key has a value, `least` is above `greatest`. */
  readonly bounds: Bounds | undefined;
  set: KeySet | undefined;
  /** It is of no more use, nor are its `set` and its table to be read. */
  isWithdrawn = false;
  readonly #table: Table | undefined;
  #block: Block | undefined;

  /** @param from a table of all the build rows, which is not released before `withdraw`; or their Bloom filter */
  constructor(memory: JoinMemory, side: Side, places: readonly number[], from: Table | Extent) {
    this.memory = memory;
    this.keys = places.map((place) => memory.shape[side].keys[place]);
    if (from instanceof Table) this.#table = from;
    else this.set = from;
    const range = places.length === 1 ? memory.ranges[side].of(places[0]) : undefined;
    const [{ storage }] = this.keys;
    // Those are ordered words, in which the least signed value is 0.
    const bias = storage & SIGNED ? 1n << BigInt(8 * widthOf(storage) - 1) : 0n;
    const { least, greatest } = range && range.least <= range.greatest ? range : { least: 1n, greatest: 0n };
    this.bounds = range && { least: least - bias, greatest: greatest - bias };
  }

  /** Makes its set, if that is worth having for a source of so many rows and the pool has room. */
  async prepare(sourceRows: number): Promise<void> {
    const [table, bounds, { exclusively, reservation, context }] = [this.#table, this.bounds, this.memory];
    if (table === undefined || table.rows * LEAST_RATIO > sourceRows) return;
    await exclusively(async () => {
      if (this.isWithdrawn || this.set) return;
      const range = bounds && {
        least: bounds.least,
        span: Math.max(Number(bounds.greatest - bounds.least), 0),
      };
      const mostBytes = clamp(table.rows * MOST_BITMAP_BYTES.perRow, MOST_BITMAP_BYTES.inAll, 256 * MiB);
      const bytes = range ? bitmapBytes(range.span + 2) : Infinity;
      const bitmap = bytes <= mostBytes ? reservation.tryReserve(bytes) : undefined;
      this.#block = bitmap ?? reservation.tryReserve(table.rows * BLOOM_BYTES_PER_ROW);
      if (this.#block === undefined) return;
      const set = { ...this.#block.extent, range: bitmap && range };
      context.scope.machine.kernels.fillBytes(set.address, 0, set.size);
      // Only one thread at a time may set the bits of a bitmap.
      await table.visit(keyFilterJob, { key: this.keys[0], set }, bitmap ? 1 : Infinity);
      this.set = set;
    });
  }

  /** Resolves once nothing reads it. Tasks may need an exclusive step to answer, so it is called outside one. */
  async withdraw(): Promise<void> {
    this.isWithdrawn = true;
    await Promise.all([...this.users].map((user) => user.withdraw()));
    await this.memory.exclusively(async () => this.#block?.release());
  }
}

/**
 * The filters for the side that is to meet these build rows. A table gives one for each key, since the keys may come
 * from different sources. Equal floats may differ in their bits, so those give none.
 */
export function keyFiltersFor(
  memory: JoinMemory,
  side: Side,
  from: Table | Extent | undefined,
): { filter: KeyFilter; columns: number[] }[] {
  const own = memory.shape[side];
  if (from === undefined || givesUnmatched(own)) return [];
  const places = [...own.keys.keys()];
  const isExact = (place: number): boolean => !own.keys[place].tree && !(own.keys[place].storage & FLOATING);
  return (from instanceof Table ? places.map((place) => [place]) : [places])
    .filter((some) => some.length > 0 && some.every(isExact))
    .map((some) => ({
      filter: new KeyFilter(memory, otherSide(side), some, from),
      columns: some.map((place) => own.keys[place].column),
    }));
}

/**
 * Those of the filters on a join's output that hold for one of its inputs, where equal keys stand for each other. A row
 * that comes out alone for want of one that was left out fails the same filter, so the kind of join does not matter.
 */
export function filtersOnSide(
  filters: readonly TargetFilter[],
  shape: JoinShape,
  side: Side,
): TargetFilter[] {
  return filtersOn(filters, (place) => {
    const { side: own, column } = shape.output[place];
    const { keys, storages, singles } = shape[own];
    if (singles && column === storages.length - 1) return undefined;
    return own === side ? column : shape[side].keys[keys.findIndex((key) => key.column === column)]?.column;
  });
}
