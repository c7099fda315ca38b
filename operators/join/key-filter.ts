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
import { emptyRange } from "./key-range.ts";
import { hashKeys } from "./keys.ts";
import type { JoinMemory } from "./memory.ts";
import type { JoinKey, JoinShape, Side } from "./shape.ts";
import { givesUnmatched, otherSide } from "./shape.ts";
import { Table } from "./table.ts";

/** How many times the table's rows a source must have, for each to be worth making. */
const LEAST_RATIO = { bounds: 2, test: 8 };
/** A bitmap is so much quicker than a Bloom filter that it is chosen even where it is larger, up to either size. */
const MOST_BITMAP_BYTES = { inAll: MiB, perRow: 16 };
const BLOOM_BYTES_PER_ROW = 2;
const BATCHES_PER_JOB = 32;
/** Fewer rows are not worth a message. */
const LEAST_JOB_ROWS = 4096;

/** A bitmap of the keys from `least` to `least + span`, or without those a Bloom filter. */
export interface KeySet extends Extent {
  readonly range?: { readonly least: bigint; readonly span: number } | undefined;
}

interface KeyWork {
  readonly batches: readonly number[];
  readonly key: JoinKey;
  readonly scratch: Extent;
  /** To add the keys to. Without it, they are measured. */
  readonly set: KeySet | undefined;
}

export const keyFilterJob = defineJob("join key filter", (machine, { batches, key, scratch, set }: KeyWork) =>
  batches.flatMap((batch): bigint[] => {
    const { kernels, view } = machine;
    const { validity, values } = readColumn(machine, batch, key.column);
    const [rows, width] = [rowsOf(machine, batch), widthOf(key.storage)];
    if (set === undefined) {
      kernels.measureKeyRange(scratch.address, values, key.storage, validity, rows);
      const words = [view.getBigUint64(scratch.address, true), view.getBigUint64(scratch.address + 8, true)];
      return words[0] <= words[1] ? words : [];
    }
    if (set.range) {
      kernels.addToKeyBitmap(set.address, set.range.least, set.range.span, values, width, validity, rows);
    } else {
      const arena = new Arena(scratch);
      const table = placeBatch(machine, batch, rows, arena);
      hashKeys(machine, [key], table, arena.next);
      kernels.addToKeyFilter(set.address, set.size / REF_BYTES, arena.next, rows);
    }
    return [];
  }),
);

export class KeyFilter {
  readonly memory: JoinMemory;
  readonly keys: readonly JoinKey[];
  /** The steps that read it. */
  readonly users = new Set<{ withdraw(): Promise<void> }>();
  /** Of an integer key. If no key has a value, `least` is above `greatest`. */
  bounds: Bounds | undefined;
  set: KeySet | undefined;
  /** It is of no more use, nor are its `set` and its table to be read. */
  isWithdrawn = false;
  readonly #table: Table | undefined;
  #block: Block | undefined;

  /** @param from a table of all the build rows, which is not dismantled before `withdraw`; or their Bloom filter */
  constructor(memory: JoinMemory, keys: readonly JoinKey[], from: Table | Extent) {
    this.memory = memory;
    this.keys = keys;
    if (from instanceof Table) this.#table = from;
    else this.set = from;
  }

  /** Makes what is worth having for a source of so many rows, and what the pool has room for. */
  async prepare(sourceRows: number): Promise<void> {
    const [table, { exclusively, reservation, context }] = [this.#table, this.memory];
    if (table === undefined || table.rows * LEAST_RATIO.bounds > sourceRows) return;
    await exclusively(async () => {
      if (this.isWithdrawn || this.set) return;
      if (emptyRange(this.keys)) this.bounds ??= await this.#measure(table);
      if (table.rows * LEAST_RATIO.test > sourceRows) return;
      const range = this.bounds && {
        least: this.bounds.least,
        span: Math.max(Number(this.bounds.greatest - this.bounds.least), 0),
      };
      const mostBytes = clamp(table.rows * MOST_BITMAP_BYTES.perRow, MOST_BITMAP_BYTES.inAll, 256 * MiB);
      const bytes = range ? bitmapBytes(range.span + 2) : Infinity;
      const bitmap = bytes <= mostBytes ? reservation.tryReserve(bytes) : undefined;
      this.#block = bitmap ?? reservation.tryReserve(table.rows * BLOOM_BYTES_PER_ROW);
      if (this.#block === undefined) return;
      const set = { ...this.#block.extent, range: bitmap && range };
      context.scope.machine.kernels.fillBytes(set.address, 0, set.size);
      await this.#visit(table, set);
      this.set = set;
    });
  }

  /** Resolves once nothing reads it. Tasks may need an exclusive step to answer, so it is called outside one. */
  async withdraw(): Promise<void> {
    this.isWithdrawn = true;
    await Promise.all([...this.users].map((user) => user.withdraw()));
    await this.memory.exclusively(async () => {
      this.#block?.release();
      this.#block = undefined;
    });
  }

  async #measure(table: Table): Promise<Bounds> {
    const words = table.denseRange
      ? [table.denseRange.least, table.denseRange.greatest]
      : (await this.#visit(table, undefined)).sort((a, b) => (a < b ? -1 : Number(a > b)));
    const [{ storage }] = this.keys;
    // Those are ordered words, in which the least signed value is 0.
    const bias = storage & SIGNED ? 1n << BigInt(8 * widthOf(storage) - 1) : 0n;
    return { least: (words[0] ?? 1n) - bias, greatest: (words.at(-1) ?? 0n) - bias };
  }

  async #visit(table: Table, set: KeySet | undefined): Promise<bigint[]> {
    const { scope } = this.memory.context;
    const scratch = await this.memory.scratch.borrow();
    const ends: bigint[] = [];
    for (let first = 0; first < table.batches.length; first += BATCHES_PER_JOB) {
      const batches = table.batches.slice(first, first + BATCHES_PER_JOB).map(({ block }) => block.address);
      const work = { batches, key: this.keys[0], scratch: scratch.extent, set };
      const isSmall = table.rows < LEAST_JOB_ROWS;
      ends.push(...(isSmall ? keyFilterJob.run(scope.machine, work) : await scope.run(keyFilterJob, work)));
    }
    this.memory.scratch.giveBack(scratch);
    return ends;
  }
}

/**
 * The filters for the side that is to meet these build rows. A table gives one for each key, since the keys may come
 * from different sources. Equal floats may differ in their bits, so those give none.
 */
export function keyFiltersFor(
  memory: JoinMemory,
  shape: JoinShape,
  side: Side,
  from: Table | Extent,
): { filter: KeyFilter; columns: number[] }[] {
  if (givesUnmatched(shape[side])) return [];
  const { keys } = shape[otherSide(side)];
  const places = [...keys.keys()];
  return (from instanceof Table ? places.map((place) => [place]) : [places])
    .filter(
      (some) =>
        some.length > 0 && some.every((place) => !keys[place].tree && !(keys[place].storage & FLOATING)),
    )
    .map((some) => ({
      filter: new KeyFilter(
        memory,
        some.map((place) => keys[place]),
        from,
      ),
      columns: some.map((place) => shape[side].keys[place].column),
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
