// The step by which a source applies the key filters on its target. Its tests join the filter of the next step if that
// has one, and the source runs them all, so that it need not decode the rows that they drop.

import { readColumn } from "../../columns/batch.ts";
import { maxBatchRows } from "../../columns/batch-size.ts";
import { placeBatch, REF_BYTES, sliceTableBytes } from "../../columns/slices.ts";
import type { Storage } from "../../columns/storage.ts";
import { widthOf } from "../../columns/storage.ts";
import type { Bounds } from "../../functions/types/exact-types.ts";
import { Arena } from "../../memory/arena.ts";
import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/reservation.ts";
import { blockSize } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Part, RunningPipeline, Target } from "../../runtime/pipeline.ts";
import { through } from "../../runtime/pipeline.ts";
import type { Consumer, PartCode } from "../../runtime/task.ts";
import { NO_WORK, type PartContext } from "../../runtime/task.ts";
import type { Candidates } from "../filter/row-filter.ts";
import { dropNulls, RowFilter, rowFilterBytes } from "../filter/row-filter.ts";
import type { OperatorContext } from "../operator.ts";
import type { KeySet } from "./key-filter.ts";
import { KeyFilter } from "./key-filter.ts";
import { isIntegerKey } from "./key-range.ts";
import { hashKeys } from "./keys.ts";
import type { JoinKey } from "./shape.ts";

interface KeyTest {
  readonly keys: readonly JoinKey[];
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

export const keyFilterStep: PartCode<KeyFilterSpec> = { name: "key filter", open };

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
