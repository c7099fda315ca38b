// A task's half of the sink that groups. It folds each batch into a table while the batch is in the cache, and
// makes a run of the table only when that is full, or at the end. A small table lies in the task's own area.

import { maxBatchRows } from "../../columns/batch-size.ts";
import { packSlices, placeSlices, REF_BYTES, type Slice, sliceTableBytes } from "../../columns/slices.ts";
import { DIGIT_COUNTS_SIZE } from "../../kernels/layout/sort.ts";
import { Arena, arrayBytes, pieceSize } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import { type MaybeWork, NO_WORK, type PartContext, type SinkTask, type Work } from "../../runtime/task.ts";
import { type ArrangedChunk, type ChunkSpec, RunChannel } from "../runs/chunk-task.ts";
import type { Arrangers } from "../runs/run-jobs.ts";
import type { AggregateSpec } from "./aggregate-jobs.ts";
import { canonicalizeKeys, canonicalizingBytes } from "./canonical-keys.ts";
import type { RowScratch } from "./group-index.ts";
import { GroupTable, TablePlan } from "./group-table.ts";
import { tableBytes } from "./reduction.ts";

/** A table grows by this much while nothing is known of the groups to come, and by no less than the least. */
const GROWTH = { usual: 4, least: 1.25 };
/** For an error in the guess at the groups, and for the rows of one more step. */
const HEADROOM = 1.12;

export class GroupTask implements SinkTask {
  readonly #context: PartContext;
  readonly #arrangers: Arrangers<AggregateSpec>;
  readonly #channel: RunChannel;
  readonly #plan: TablePlan;
  readonly #scratch: RowScratch;
  /** For the slice at hand. */
  readonly #forSlice: Extent;
  readonly #ownArea: Extent;
  #lease: Extent | undefined;
  /** Never empty between batches. */
  #table: GroupTable | undefined;

  constructor(context: PartContext, chunks: ChunkSpec<AggregateSpec>, arrangers: Arrangers<AggregateSpec>) {
    const { floatKeys, input } = chunks.spec;
    const work = new Arena(context.work);
    const piece = (bytes: number): Extent => ({ address: work.take(bytes), size: pieceSize(bytes) });
    const mostRows = maxBatchRows(chunks.storages, chunks.batchBytes);
    const array = (): number => work.take(arrayBytes(mostRows, REF_BYTES));
    this.#context = context;
    this.#arrangers = arrangers;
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
      if (!rows) return yield* this.#storeAlone({ batch, start, end });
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
    let lengths = GroupTable.lengths(machine, plan, coming, full);
    const bytesFor = (groups: number): number =>
      Math.ceil(plan.emptyBytes + groups * plan.groupBytes(lengths));
    if (full) {
      // Beyond a chunk's size it misses the cache, which pays only if all the groups will fit.
      const least = bytesFor(
        Math.max(full.used + 1, plan.capacity(full.extent.size, lengths)) * GROWTH.least,
      );
      const forAll = Math.max(bytesFor(full.expectedGroups * HEADROOM), least);
      const usual = Math.min(full.extent.size * GROWTH.usual, channel.chunkBytes);
      const larger = yield* this.#tryLease(forAll <= channel.mostBytes ? forAll : usual, least);
      if (larger) {
        this.#table = new GroupTable(machine, plan, this.#scratch, larger, lengths);
        this.#table.adopt(full);
        this.#moveTo(larger);
        if (this.#table.roomFor(coming.batch, coming.start, coming.end)) return;
      }
      yield* this.#flush("full");
      lengths = GroupTable.lengths(machine, plan, coming);
    }
    if (full || plan.capacity((this.#lease ?? this.#ownArea).size, lengths) < 1) yield* this.#leaseChunk();
    const extent = this.#lease ?? this.#ownArea;
    if (plan.capacity(extent.size, lengths) >= 1)
      this.#table = new GroupTable(machine, plan, this.#scratch, extent, lengths);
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

  /** Rows that not even an empty table can hold are grouped where they lie, in the whole of the task's area. */
  #storeAlone(rows: Slice): Work {
    const { machine, work } = this.#context;
    const scratch = new Arena(work);
    const table = placeSlices(machine, packSlices([rows]), scratch);
    this.#table = undefined;
    return this.#channel.store(this.#arrangers.input(machine, this.#plan.spec, table, scratch), "full", work);
  }
}
