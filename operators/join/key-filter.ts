// What a join's build keys say of the rows that can match. A filter travels down the probe side on the target, and
// is made only if a source asks, and has so many more rows than the table that it is likely to pay.
//
// It passes copied columns, unions, group keys and other joins, but never a limit or anything that may fail. The
// bounds of an integer key rule out row groups, and a bitmap or a Bloom filter rules out rows. The memory is the
// join's, and a shrink withdraws its filters from the tasks that use them.

import { bitmapBytes, maxBatchRows, readColumn, rowsOf } from "../../columns/batch.ts";
import { placeBatch, REF_BYTES, sliceTableBytes } from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import type { Bounds } from "../../functions/types/exact-types.ts";
import { FLOATING, SIGNED } from "../../kernels/layout/batch.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { Arena, blockSize, clamp, MiB } from "../../memory/sizes.ts";
import { defineJob } from "../../runtime/job.ts";
import type { Machine } from "../../runtime/machine.ts";
import {
  filtersOn,
  type Part,
  type RunningPipeline,
  type Target,
  type TargetFilter,
  through,
} from "../../runtime/pipeline.ts";
import { type Consumer, NO_WORK, type PartCode, type PartContext } from "../../runtime/task.ts";
import { type Candidates, dropNulls, RowFilter, rowFilterBytes } from "../compute/row-filter.ts";
import type { OperatorContext } from "../operator.ts";
import { hashKeys, isIntegerKey } from "./keys.ts";
import type { JoinMemory } from "./memory.ts";
import { givesUnmatched, type JoinKeyColumn, type JoinShape, type JoinSide, otherSide } from "./shape.ts";
import { JoinTable, type TablePart } from "./table.ts";

/** How many times the table's rows a source must have, for a set of their keys to be worth making. */
const LEAST_RATIO = 8;
/** A bitmap is so much quicker than a Bloom filter that it is chosen even where it is larger, up to either size. */
const MOST_BITMAP_BYTES = { inAll: MiB, perRow: 16 };
const BLOOM_BYTES_PER_ROW = 2;

/** A bitmap of the keys from `least` to `least + span`, or without those a Bloom filter. */
interface KeySet extends Extent {
  readonly range?: { readonly least: bigint; readonly span: number } | undefined;
}

export const keyFilterJob = defineJob(
  "join key filter",
  (machine, { batches, scratch, key, set }: TablePart & { key: JoinKeyColumn; set: KeySet }): number => {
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
  readonly keys: readonly JoinKeyColumn[];
  /** The steps that read it. */
  readonly users = new Set<{ withdraw(): Promise<void> }>();
  /** Of an integer key. If no key has a value, `least` is above `greatest`. */
  readonly bounds: Bounds | undefined;
  set: KeySet | undefined;
  /** It is of no more use, nor are its `set` and its table to be read. */
  isWithdrawn = false;
  readonly #table: JoinTable | undefined;
  #block: Block | undefined;

  /** @param from a table of all the build rows, which is not released before `withdraw`; or their Bloom filter */
  constructor(memory: JoinMemory, side: JoinSide, places: readonly number[], from: JoinTable | Extent) {
    this.memory = memory;
    this.keys = places.map((place) => memory.shape[side].keys[place]);
    if (from instanceof JoinTable) this.#table = from;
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
  side: JoinSide,
  from: JoinTable | Extent | undefined,
): { filter: KeyFilter; columns: number[] }[] {
  const own = memory.shape[side];
  if (from === undefined || givesUnmatched(own)) return [];
  const places = [...own.keys.keys()];
  const isExact = (place: number): boolean => !own.keys[place].tree && !(own.keys[place].storage & FLOATING);
  return (from instanceof JoinTable ? places.map((place) => [place]) : [places])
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
  side: JoinSide,
): TargetFilter[] {
  return filtersOn(filters, (place) => {
    const { side: own, column } = shape.output[place];
    const { keys, storages, unpaired } = shape[own];
    if (unpaired && column === storages.length - 1) return undefined;
    return own === side ? column : shape[side].keys[keys.findIndex((key) => key.column === column)]?.column;
  });
}

// The step by which a source applies the key filters on its target. Its tests join the filter of the next step if that
// has one, and the source runs them all, so that it need not decode the rows that they drop.

interface KeyTest {
  readonly keys: readonly JoinKeyColumn[];
  readonly set: KeySet;
}

interface KeyFilterSpec {
  readonly storages: readonly Storage[];
  readonly mostRows: number;
  readonly tests: readonly KeyTest[];
  /** Where the first task's scratch is, with that of the others after it. Unset once the filters are withdrawn. */
  readonly scratch: number | undefined;
}

/** What it adds to the work of a task. Its scratch is growth. */
export const KEY_FILTER_STEP_BYTES = blockSize(0);

function scratchBytes(mostRows: number): number {
  return blockSize(sliceTableBytes(1)) + blockSize(rowFilterBytes(mostRows));
}

function keepMatches(
  machine: Machine,
  { keys, set }: KeyTest,
  candidates: Candidates,
  scratch: Extent,
): void {
  const { kernels } = machine;
  const { batch, rows, kept, spare } = candidates;
  if (set.range) {
    const [{ column, storage }] = keys;
    const { values } = readColumn(machine, batch, column);
    kernels.keepInKeyBitmap(
      kept,
      set.address,
      set.range.least,
      set.range.span,
      values,
      widthOf(storage),
      rows,
    );
  } else {
    hashKeys(machine, keys, placeBatch(machine, batch, rows, new Arena(scratch)), spare);
    kernels.keepInKeyFilter(kept, set.address, set.size / REF_BYTES, spare, rows);
  }
  for (const { column } of keys) dropNulls(machine, readColumn(machine, batch, column).validity, candidates);
}

function open({ machine, taskNumber }: PartContext, spec: KeyFilterSpec, next: Consumer): Consumer {
  const { storages, mostRows, tests, scratch } = spec;
  if (scratch === undefined) return { filter: next.filter, push: next.push };
  const size = scratchBytes(mostRows);
  const arena = new Arena({ address: scratch + taskNumber * size, size });
  const forSlices = { address: arena.take(sliceTableBytes(1)), size: blockSize(sliceTableBytes(1)) };
  const shared = next.filter instanceof RowFilter ? next.filter : undefined;
  let own = shared ? undefined : new RowFilter(machine, storages, [...storages.keys()], arena, mostRows);
  let isWithdrawn = false;
  for (const test of tests) {
    (shared ?? own)?.add({
      columns: test.keys.map(({ column }) => column),
      isOptional: true,
      apply(candidates) {
        if (!isWithdrawn) keepMatches(machine, test, candidates, forSlices);
        return NO_WORK;
      },
    });
  }
  return {
    get filter() {
      return shared ?? own;
    },
    push: (batch, rows, isFiltered) => next.push(batch, rows, isFiltered && shared !== undefined),
    receive() {
      [own, isWithdrawn] = [undefined, true];
      return NO_WORK;
    },
  };
}

/** The task half. Its calling half is `KeyFilterStep`, below. */
export const keyFilterStep: PartCode<KeyFilterSpec> = { name: "key filter", open };

/** The calling half of `keyFilterStep`. */
class KeyFilterStep implements Part {
  readonly code = keyFilterStep;
  readonly reservation: Reservation;
  readonly workBytes = 0;
  readonly isUnrepeatable = true;
  pipeline: RunningPipeline | undefined;
  readonly #spec: Omit<KeyFilterSpec, "scratch">;
  #scratch: Block | undefined;
  #isWithdrawn = false;

  constructor(reservation: Reservation, spec: Omit<KeyFilterSpec, "scratch">, scratch: Block) {
    this.reservation = reservation;
    this.#spec = spec;
    this.#scratch = scratch;
  }

  spec(): KeyFilterSpec {
    return { ...this.#spec, scratch: this.#isWithdrawn ? undefined : this.#scratch?.address };
  }

  async withdraw(): Promise<void> {
    this.#isWithdrawn = true;
    await this.pipeline?.notify(this, undefined);
    this.#scratch?.release();
    this.#scratch = undefined;
  }
}

export interface TakenFilters {
  /** No row that is wanted lies outside these. */
  readonly bounds: readonly ({ readonly column: number } & Bounds)[];
  /** Runs the source's pipeline, with the step in front of the target if there is anything to test. */
  run(runSource: (target: Target) => Promise<void>): Promise<void>;
}

/** For a source of so many rows, whose tasks run the filter of the step after them. */
export async function takeKeyFilters(
  { sizing }: OperatorContext,
  storages: readonly Storage[],
  rows: number,
  target: Target,
): Promise<TakenFilters> {
  // A key of text may be codes down here, and an integer may be narrower.
  const taken = target.filters.flatMap(({ filter, columns }) => {
    if (!(filter instanceof KeyFilter)) return [];
    const keys = filter.keys.map((key, place) => ({
      ...key,
      column: columns[place],
      storage: storages[columns[place]],
    }));
    const isAlike = keys.every(({ storage }, place) => storage === filter.keys[place].storage);
    return isAlike || (filter.bounds && isIntegerKey(keys[0])) ? { filter, keys, isAlike } : [];
  });
  for (const { filter } of taken) await filter.prepare(rows);

  async function run(runSource: (target: Target) => Promise<void>): Promise<void> {
    const usable = taken.flatMap(({ filter, keys, isAlike }) => {
      const { set, isWithdrawn } = filter;
      // A hash depends on the key's width, and a distance from the least wraps within it.
      const suits = isAlike || (set?.range && set.range.span < 2 ** (8 * widthOf(keys[0].storage)));
      return set && suits && !isWithdrawn ? { filter, test: { keys, set } } : [];
    });
    const mostRows = maxBatchRows(storages, sizing.batchBytes);
    const reservation = usable[0]?.filter.memory.reservation;
    const scratch = reservation?.tryReserve(sizing.tasks * scratchBytes(mostRows));
    if (scratch === undefined) return runSource(target);
    const step = new KeyFilterStep(
      reservation,
      { storages, mostRows, tests: usable.map(({ test }) => test) },
      scratch,
    );
    for (const { filter } of usable) filter.users.add(step);
    // The source's own rows are counted before any are dropped.
    const first = target.steps[0] ?? target.sink;
    const counters = target.counters.map((each) =>
      each.before === first ? { ...each, before: step } : each,
    );
    await runSource(through(step, { ...target, counters }));
    await step.withdraw();
    for (const { filter } of usable) filter.users.delete(step);
  }

  const bounds = taken.flatMap(({ filter, keys: [{ column }] }) =>
    filter.bounds ? { column, ...filter.bounds } : [],
  );
  return { bounds, run };
}
