// A task's half of the sink that groups. It folds each batch into a table while the batch is in the cache, and
// makes a run of the table only when that is full, or at the end. A small table lies in the task's own area.
//
// A full table moves to a larger lease, up to a chunk's size. Beyond that it grows only if rows come back to its
// groups often enough to suggest that all will fit.

import { maxBatchRows } from "../../columns/batch.ts";
import { canonicalizeKeys, canonicalizingBytes } from "../../columns/keys.ts";
import {
  packSlices,
  placeSlices,
  REF_BYTES,
  type SelectedColumn,
  type Selection,
  type Slice,
  type SliceTable,
  sliceTableBytes,
} from "../../columns/selection.ts";
import { UNMOVED } from "../../kernels/layout/batch.ts";
import { DIGIT_COUNTS_SIZE } from "../../kernels/layout/operators.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, arrayBytes, pieceSize, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import { type MaybeWork, NO_WORK, type PartContext, type SinkTask, type Work } from "../../runtime/task.ts";
import {
  type ArrangedChunk,
  type Arrangers,
  type ChunkSpec,
  defineRunJobs,
  RunChannel,
  type RunJobs,
} from "../runs/run-tasks.ts";
import {
  BY_HASH,
  groupingBytes,
  HASH_COLUMN,
  HASH_STORAGE,
  orderingKeys,
  RowGrouping,
  settleOrder,
} from "./find-groups.ts";
import type { RowScratch } from "./group-index.ts";
import { AggregateTable, TablePlan } from "./group-table.ts";
import {
  type AggregateSpec,
  type AggregateStage,
  finish,
  finisherBytes,
  Reduction,
  readsEveryRow,
  reducerBytes,
  tableBytes,
} from "./reduction.ts";

function aggregateScratchBytes({ floatKeys, input, runs, finishers }: AggregateSpec, rows: number): number {
  const states = Math.max(
    ...[input, runs].map(({ reducers }) => total(reducers, (reducer) => reducerBytes(reducer, rows))),
  );
  const results = total(finishers, (finisher) => finisherBytes(finisher, rows));
  return canonicalizingBytes(floatKeys) + groupingBytes(rows, input.keys.length) + states + results;
}

function reduce(
  machine: Machine,
  { reducers }: AggregateStage,
  groups: RowGrouping,
  scratch: Arena,
): SelectedColumn[] {
  const reduction = new Reduction(machine, groups, scratch);
  return reducers.flatMap((reducer) => reduction.states(reducer));
}

function keyColumns({ keys }: AggregateStage, { table, firstRefs }: RowGrouping): SelectedColumn[] {
  return keys.map(({ column, storage }) => ({ column, storage, table, refs: firstRefs }));
}

function toRun(machine: Machine, stage: AggregateStage, grouping: RowGrouping, scratch: Arena): Selection {
  const renumber = stage.reducers.some((reducer) => readsEveryRow(machine, reducer, grouping));
  const hashes = grouping.order(scratch, renumber);
  const states = reduce(machine, stage, grouping, scratch);
  return { rows: grouping.count, columns: [hashes.selected, ...keyColumns(stage, grouping), ...states] };
}

/** Those that are picked by `refs`, which name every row in turn, are then copied whole. */
function markUnmoved(columns: readonly SelectedColumn[], refs: number): SelectedColumn[] {
  return columns.map((selected) => {
    if (!("refs" in selected) || selected.refs !== refs) return selected;
    const { column, storage, table, decode } = selected;
    return { column, storage, table, refs, order: UNMOVED, decode };
  });
}

function toLongerRun(
  machine: Machine,
  { runs, order }: AggregateSpec,
  table: SliceTable,
  scratch: Arena,
): Selection {
  const keys = orderingKeys(order, runs.keys);
  if (keys === undefined)
    return toRun(machine, runs, new RowGrouping(machine, table, runs.keys, "given", scratch), scratch);
  const grouping = new RowGrouping(machine, table, keys, "missing", scratch, table.rows);
  const unused = { column: HASH_COLUMN, storage: HASH_STORAGE, table, refs: grouping.firstRefs };
  const states = reduce(machine, runs, grouping, scratch);
  return { rows: grouping.count, columns: [unused, ...keyColumns(runs, grouping), ...states] };
}

/** Where runs take turns more often than this, hashing finds their groups sooner than merging does. */
const LEAST_STRETCH_ROWS = 64;

function toOutput(
  machine: Machine,
  { runs, order, finishers }: AggregateSpec,
  table: SliceTable,
  scratch: Arena,
): Selection {
  const keys = orderingKeys(order, runs.keys);
  const mostStretches = keys && table.count + Math.ceil(table.rows / LEAST_STRETCH_ROWS);
  const grouping = new RowGrouping(
    machine,
    table,
    keys ?? runs.keys,
    keys ? "missing" : "given",
    scratch,
    mostStretches,
  );
  const isUnmoved = grouping.count === table.rows;
  if (isUnmoved) grouping.keepRowOrder();
  const states = reduce(machine, runs, grouping, scratch);
  const finishing = { machine, states, groups: grouping.count, scratch };
  const results = finishers.map((finisher) => finish(finishing, finisher));
  const columns = [...keyColumns(runs, grouping), ...results];
  return { rows: grouping.count, columns: isUnmoved ? markUnmoved(columns, grouping.firstRefs) : columns };
}

const arrangers: Arrangers<AggregateSpec> = {
  input(machine, { floatKeys, input }, table, scratch) {
    canonicalizeKeys(machine, floatKeys, table, scratch);
    return toRun(machine, input, new RowGrouping(machine, table, input.keys, "missing", scratch), scratch);
  },
  runs: toLongerRun,
  output: toOutput,
  scratchBytes: aggregateScratchBytes,
};

export const aggregateJobs: RunJobs<AggregateSpec> = {
  ...defineRunJobs("aggregate", arrangers),
  sink: { name: "aggregate", open: (context, spec) => new GroupTask(context, spec) },
};

/** A table grows by this much while nothing is known of the groups to come, and by no less than the least. */
const GROWTH = { usual: 4, least: 1.25 };
/** For an error in the guess at the groups, and for the rows of one more step. */
const HEADROOM = 1.12;

class GroupTask implements SinkTask {
  readonly #context: PartContext;
  readonly #channel: RunChannel;
  readonly #plan: TablePlan;
  readonly #scratch: RowScratch;
  /** For the slice at hand. */
  readonly #forSlice: Extent;
  readonly #ownArea: Extent;
  #lease: Extent | undefined;
  /** Never empty between batches. */
  #table: AggregateTable | undefined;

  constructor(context: PartContext, chunks: ChunkSpec<AggregateSpec>) {
    const { floatKeys, input } = chunks.spec;
    const work = new Arena(context.work);
    const piece = (bytes: number): Extent => ({ address: work.take(bytes), size: pieceSize(bytes) });
    const mostRows = maxBatchRows(chunks.storages, chunks.batchBytes);
    const array = (): number => work.take(arrayBytes(mostRows, REF_BYTES));
    this.#context = context;
    this.#channel = new RunChannel(context, chunks);
    this.#plan = new TablePlan(chunks.spec);
    this.#scratch = {
      mostRows,
      groups: array(),
      hashes: array(),
      newRows: array(),
      digitCounts: work.take(DIGIT_COUNTS_SIZE),
      forReducer: piece(Math.max(0, ...input.reducers.map(tableBytes))),
    };
    this.#forSlice = piece(sliceTableBytes(1) + canonicalizingBytes(floatKeys));
    this.#ownArea = work.rest;
  }

  *push(batch: number, end: number): Work {
    const { machine } = this.#context;
    yield* this.#channel.noteLongestValues(batch, end);
    for (let start = 0; start < end; ) {
      if (!this.#table?.roomFor(batch, start, end)) yield* this.#makeRoom({ batch, start, end });
      const rows = this.#table?.roomFor(batch, start, end);
      if (!rows) {
        start = yield* this.#storeAlone({ batch, start, end });
        continue;
      }
      const scratch = new Arena(this.#forSlice);
      const slice = placeSlices(machine, packSlices([{ batch, start, end: start + rows }]), scratch);
      canonicalizeKeys(machine, this.#plan.spec.floatKeys, slice, scratch);
      this.#table?.add(batch, slice);
      start += rows;
    }
  }

  endMorsel(): MaybeWork {
    return NO_WORK;
  }

  end(): Work {
    return this.#flush("end");
  }

  /** It is asked to shrink. */
  *receive(): Work {
    if (this.#lease === undefined) return;
    yield* this.#flush("shrink");
    this.#moveTo(undefined);
  }

  /** Moves the groups to a larger table, or else makes a run of them and begins another. */
  *#makeRoom(coming: Slice): Work {
    const [full, plan, channel] = [this.#table, this.#plan, this.#channel];
    const { machine } = this.#context;
    let lengths = AggregateTable.lengths(machine, plan, coming, full);
    const bytesFor = (groups: number): number =>
      Math.ceil(plan.emptyBytes + groups * plan.groupBytes(lengths));
    if (full) {
      full.settleOrder();
      // Beyond a chunk's size it misses the cache, which pays only if all the groups will fit.
      const least = bytesFor(
        Math.max(full.used + 1, plan.capacity(full.extent.size, lengths)) * GROWTH.least,
      );
      const forAll = Math.max(bytesFor(full.expectedGroups * HEADROOM), least);
      const usual = Math.min(full.extent.size * GROWTH.usual, channel.chunkBytes);
      const larger = yield* this.#tryLease(forAll <= channel.mostBytes ? forAll : usual, least);
      if (larger) {
        this.#table = new AggregateTable(machine, plan, this.#scratch, larger, lengths);
        this.#table.adopt(full);
        this.#moveTo(larger);
        if (this.#table.roomFor(coming.batch, coming.start, coming.end)) return;
      }
      yield* this.#flush("full");
      lengths = AggregateTable.lengths(machine, plan, coming);
    }
    if (full || plan.capacity((this.#lease ?? this.#ownArea).size, lengths) < 1) yield* this.#leaseChunk();
    const extent = this.#lease ?? this.#ownArea;
    if (plan.capacity(extent.size, lengths) >= 1)
      this.#table = new AggregateTable(machine, plan, this.#scratch, extent, lengths);
  }

  /** Between tables: trades its lease for one of a chunk's size, unless it is near that. */
  *#leaseChunk(): Work {
    const { chunkBytes } = this.#channel;
    const size = this.#lease?.size ?? 0;
    if (size * HEADROOM >= chunkBytes && size <= chunkBytes * HEADROOM) return;
    this.#moveTo(undefined);
    this.#moveTo(yield* this.#tryLease(chunkBytes, this.#ownArea.size * GROWTH.least));
  }

  *#tryLease(wanted: number, least: number): Work<Extent | undefined> {
    for (let bytes = wanted; bytes >= least; bytes *= 0.75) {
      const lease = yield* this.#channel.lease(Math.ceil(bytes));
      if (lease) return lease;
    }
    return undefined;
  }

  #moveTo(lease: Extent | undefined): void {
    if (this.#lease) this.#context.release(this.#lease);
    this.#lease = lease;
  }

  *#flush(reason: ArrangedChunk["reason"]): Work {
    const run = this.#table?.toRun();
    this.#table = undefined;
    if (run) yield* this.#channel.store(run, reason, this.#context.work);
  }

  /**
   * Rows that not even an empty table can hold are grouped where they lie, in the whole of the task's area. That
   * orders them by hash, so for any other order it takes only one. Gives the first that it leaves.
   */
  *#storeAlone({ batch, start, end }: Slice): Work<number> {
    const { machine, work } = this.#context;
    const { spec } = this.#plan;
    const stop = settleOrder(spec.order, () => BY_HASH) === BY_HASH ? end : start + 1;
    const scratch = new Arena(work);
    const table = placeSlices(machine, packSlices([{ batch, start, end: stop }]), scratch);
    this.#table = undefined;
    yield* this.#channel.store(arrangers.input(machine, spec, table, scratch), "full", work);
    return stop;
  }
}
