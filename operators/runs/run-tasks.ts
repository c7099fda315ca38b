// The halves of an operator on runs that work in tasks: the sink, and then the merge.
//
// The sink copies its rows into leased pages until they are a chunk, arranges that, and has the calling thread store
// the result, in the pool or on disk.

import { bytesOf, writeHeader } from "../../columns/batch.ts";
import { type Fit, gather, RowFitter } from "../../columns/gather.ts";
import {
  type PackedSlices,
  packSlices,
  placeSlices,
  type Selection,
  type Slice,
  type SliceTable,
  type StoredDictionary,
  sliceTableBytes,
} from "../../columns/selection.ts";
import { type Storage, widthOf } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, total } from "../../memory/sizes.ts";
import type { Machine } from "../../runtime/machine.ts";
import {
  type Consumer,
  type MaybeWork,
  NO_WORK,
  type PartCode,
  type PartContext,
  type SinkTask,
  type Work,
} from "../../runtime/task.ts";
import { CompactCopy, noteLongestValues } from "../batches.ts";
import { Cutoff, type Top } from "./cutoff.ts";

/** Chunks differ a little in length, and so do batches, and a lease should fit the next one too. */
const HEADROOM = 1.05;
const RETRY_PART = 0.7;

export interface Allowance {
  /** What a chunk may take, with its scratch. */
  readonly chunkBytes: number;
  /** What a task may take if that saves it from making runs. */
  readonly mostBytes: number;
}

export interface ChunkSpec<Spec> extends Allowance {
  readonly spec: Spec;
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
  readonly mostSlices: number;
  readonly mostRows: number;
  readonly top: Top | undefined;
  readonly longestValues: readonly number[];
}

export interface ArrangedChunk {
  readonly selection: Selection;
  /** The batches that it would make in memory. */
  readonly batches: readonly Fit[];
  readonly reason: "full" | "shrink" | "end";
  /** Once the chunk is stored, the task keeps nothing here until it is answered, so runs may be merged in it. */
  readonly spare: Extent;
}

export type ChunkRequest =
  ArrangedChunk | { readonly lease: number } | { readonly longestValues: readonly number[] };

export interface ChunkAnswer extends Allowance {
  readonly lease?: Extent | undefined;
}

/** A task's calls to the `RunBuilder`. */
export class RunChannel implements Allowance {
  chunkBytes: number;
  mostBytes: number;
  readonly #context: PartContext;
  readonly #spec: ChunkSpec<unknown>;
  readonly #longestValues: number[];

  constructor(context: PartContext, spec: ChunkSpec<unknown>) {
    this.chunkBytes = spec.chunkBytes;
    this.mostBytes = spec.mostBytes;
    this.#context = context;
    this.#spec = spec;
    this.#longestValues = [...spec.longestValues];
  }

  /**
   * Makes sure that any of these rows can be spilled, since a shrink cannot ask for memory.
   * Says whether it had to wait, in which case a shrink may have come.
   */
  *noteLongestValues(batch: number, rows: number): Work<boolean> {
    const longest = this.#longestValues;
    if (!noteLongestValues(this.#context.machine, batch, rows, this.#spec.storages, longest)) return false;
    yield* this.#context.wait({ longestValues: [...longest] } satisfies ChunkRequest);
    return true;
  }

  lease(bytes: number): Work<Extent | undefined> {
    return this.#ask({ lease: bytes });
  }

  *store(selection: Selection, reason: ArrangedChunk["reason"], spare: Extent): Work {
    const fitter = new RowFitter(this.#context.machine, selection);
    const batches: Fit[] = [];
    for (let from = 0; from < selection.rows; from += batches[batches.length - 1].rows)
      batches.push(fitter.fitOrOne(from, this.#spec.batchBytes));
    yield* this.#ask({ selection, batches, reason, spare });
  }

  *#ask(request: ChunkRequest): Work<Extent | undefined> {
    const { chunkBytes, mostBytes, lease } = yield* this.#context.ask<ChunkAnswer>(request);
    [this.chunkBytes, this.mostBytes] = [chunkBytes, mostBytes];
    return lease;
  }
}

/** Ties keep the order of the input, so a chunk holds only rows that follow one another. */
class ChunkTask<Spec> implements SinkTask {
  readonly #context: PartContext;
  readonly #spec: ChunkSpec<Spec>;
  readonly #arrangers: Arrangers<Spec>;
  readonly #cutoff: Cutoff | undefined;
  /** Enough for one batch. */
  readonly #leastScratch: Extent;
  readonly #channel: RunChannel;
  #pages: { readonly extent: Extent; free: Arena }[] = [];
  #scratch: Extent | undefined;
  /** Less than its share, if the pool had no gap for that. */
  #mostScratchBytes = Infinity;
  #slices: Slice[] = [];
  #rows = 0;
  #bytes = 0;

  constructor(context: PartContext, spec: ChunkSpec<Spec>, arrangers: Arrangers<Spec>) {
    const work = new Arena(context.work);
    this.#context = context;
    this.#spec = spec;
    this.#arrangers = arrangers;
    this.#cutoff = spec.top && new Cutoff(context.machine, spec, spec.top, work);
    this.#leastScratch = work.rest;
    this.#channel = new RunChannel(context, spec);
  }

  *push(batch: number, rows: number): Work {
    const { machine } = this.#context;
    const { storages, mostRows } = this.#spec;
    const copy = this.#cutoff
      ? this.#cutoff.sift(batch, rows)
      : CompactCopy.ofBatch(machine, batch, rows, storages);
    if (copy === undefined) return;
    // A shrink may have used the cutoff's scratch.
    if (yield* this.#channel.noteLongestValues(batch, rows)) return yield* this.push(batch, rows);
    const address = this.#fits(copy.rows, copy.bytes) ? yield* this.#place(copy.bytes) : undefined;
    if (address === undefined && this.#slices.length > 0) {
      const scratchPart = this.#scratchPart;
      yield* this.#flush("full");
      yield* this.#leaseScratchFirst(scratchPart * this.#channel.chunkBytes);
      return yield* this.push(batch, rows);
    }
    if (address === undefined) return yield* this.#store([{ batch, start: 0, end: rows }], "full");
    this.#slices.push(copy.writeTo(address));
    this.#rows += copy.rows;
    this.#bytes += copy.bytes;
    if (this.#rows >= mostRows) yield* this.#flush("full");
  }

  endMorsel(isFollowed: boolean): MaybeWork {
    return isFollowed ? NO_WORK : this.#flush("full");
  }

  end(): Work {
    return this.#flush("end");
  }

  /** It is asked to shrink. */
  *receive(): Work {
    yield* this.#flush("shrink");
    this.#releaseLeases();
  }

  wantsMore(): boolean {
    const count = this.#slices.length;
    return count === 0 || this.#fits(this.#rows / count, this.#bytes / count);
  }

  #scratchBytes(rows: number): number {
    const { spec, mostSlices } = this.#spec;
    return sliceTableBytes(mostSlices) + this.#arrangers.scratchBytes(spec, Math.ceil(rows));
  }

  #fits(rows: number, bytes: number): boolean {
    const scratchBytes = this.#scratchBytes(this.#rows + rows);
    const leased = this.#bytes + bytes + (scratchBytes > this.#leastScratch.size ? scratchBytes : 0);
    const hasRoom = leased <= this.#channel.chunkBytes && scratchBytes <= this.#mostScratchBytes;
    return hasRoom && this.#slices.length < this.#spec.mostSlices;
  }

  get #scratchPart(): number {
    const scratchBytes = this.#scratchBytes(this.#rows);
    return scratchBytes / (scratchBytes + this.#bytes);
  }

  /** The pool's gaps may all be smaller than what it has free. */
  *#leaseUpTo(most: number, least: number): Work<Extent | undefined> {
    for (let bytes = most; ; bytes = Math.max(bytes * RETRY_PART, least)) {
      const extent = yield* this.#channel.lease(Math.ceil(bytes));
      if (extent || bytes <= least) return extent;
    }
  }

  /** Once chunks are seen to fill, a scratch that is too small is replaced before pages cut up the pool's gaps. */
  *#leaseScratchFirst(bytes: number): Work {
    if (bytes <= (this.#scratch ?? this.#leastScratch).size * HEADROOM ** 2) return;
    this.#releaseLeases();
    this.#scratch = yield* this.#leaseUpTo(bytes * HEADROOM, Math.max(bytes / 2, this.#leastScratch.size));
    if (this.#scratch && this.#scratch.size < bytes) this.#mostScratchBytes = this.#scratch.size;
  }

  /** Pages double, so that a small input takes little and a large one few calls. */
  *#place(bytes: number): Work<number | undefined> {
    const page = this.#pages.find(({ free }) => free.room >= bytes);
    if (page) return page.free.take(bytes);
    const leased = total(this.#pages, ({ extent }) => extent.size);
    const share = (this.#bytes + bytes) / (this.#bytes + bytes + this.#scratchBytes(this.#rows));
    const batches = Math.max(
      Math.floor(Math.min(2 * leased, this.#channel.chunkBytes * share - leased) / bytes),
      1,
    );
    const least = Math.ceil(bytes * HEADROOM);
    const extent = yield* this.#leaseUpTo(batches * least, least);
    if (extent === undefined) return undefined;
    const free = new Arena(extent);
    this.#pages.push({ extent, free });
    return free.take(bytes);
  }

  *#flush(reason: ArrangedChunk["reason"]): Work {
    const slices = this.#slices;
    if (slices.length === 0) return;
    [this.#slices, this.#rows, this.#bytes] = [[], 0, 0];
    yield* this.#store(slices, reason);
    for (const page of this.#pages) page.free = new Arena(page.extent);
    const leased = total(this.#pages, ({ extent }) => extent.size) + (this.#scratch?.size ?? 0);
    if (leased > this.#channel.chunkBytes * HEADROOM ** 4) this.#releaseLeases();
  }

  /** Without room for its scratch a chunk is halved, down to the one batch that the task has room for. */
  *#store(slices: readonly Slice[], reason: ArrangedChunk["reason"]): Work {
    const { machine } = this.#context;
    const extent = yield* this.#scratchFor(total(slices, ({ end }) => end));
    if (extent === undefined) {
      if (slices.length === 1) throw new SpillwayError("INTERNAL", "A batch has more rows than is allowed.");
      yield* this.#store(slices.slice(0, slices.length >> 1), reason);
      return yield* this.#store(slices.slice(slices.length >> 1), reason);
    }
    const scratch = new Arena(extent);
    const table = placeSlices(machine, packSlices(slices), scratch);
    const selection = this.#arrangers.input(machine, this.#spec.spec, table, scratch);
    this.#cutoff?.learn(selection);
    yield* this.#channel.store(selection, reason, this.#leastScratch);
  }

  *#scratchFor(rows: number): Work<Extent | undefined> {
    const bytes = this.#scratchBytes(rows);
    if (this.#scratch && bytes <= this.#scratch.size) return this.#scratch;
    if (bytes <= this.#leastScratch.size) return this.#leastScratch;
    if (this.#scratch) this.#context.release(this.#scratch);
    this.#scratch = yield* this.#channel.lease(Math.ceil(bytes * HEADROOM));
    return this.#scratch;
  }

  #releaseLeases(): void {
    for (const { extent } of this.#pages.splice(0)) this.#context.release(extent);
    if (this.#scratch) this.#context.release(this.#scratch);
    this.#scratch = undefined;
    this.#mostScratchBytes = Infinity;
  }
}

// A task's half of a merge. It arranges all the rounds of a morsel before it pushes the first, so a task that
// waits for its consumer holds nothing of the runs, and those can be spilled at any time.

export interface MergeSpec<Spec> {
  readonly spec: Spec;
  /** Of the batches that it gives. */
  readonly storages: readonly Storage[];
  /** Set in the last merge, with an entry for each output column. */
  readonly dictionaries: readonly (StoredDictionary | undefined)[] | undefined;
  /** A task's own room for batches, and what each round's takes at most. */
  readonly outputBytes: number;
  readonly roundBytes: number;
  /** The sink may take all of a task's morsels for one. */
  readonly joinsMorsels: boolean;
}

export interface Round {
  readonly slices: PackedSlices;
  /** The rows of its batch that are over a quota. */
  readonly excess?: { readonly start: number; readonly end: number } | undefined;
}

/** The answer to a task that has room for so many rounds. */
export interface MergeMorsel {
  readonly morsel: number;
  readonly rounds: readonly Round[];
  /** Room for more rounds, from now on. */
  readonly lease: Extent | undefined;
  readonly isLast: boolean;
}

/** Gives the number of rows in the output. */
export function mergeRound<Spec>(
  machine: Machine,
  arrangers: Arrangers<Spec>,
  { spec, storages, dictionaries }: MergeSpec<Spec>,
  { slices, excess }: Round,
  scratch: Arena,
  output: Extent,
): number {
  const arrange = dictionaries ? arrangers.output : arrangers.runs;
  const selection = arrange(machine, spec, placeSlices(machine, slices, scratch), scratch);
  gather(machine, selection, 0, selection.rows, output, dictionaries);
  if (excess === undefined) return selection.rows;
  const [{ start, end }, { address }] = [excess, output];
  for (const [column, storage] of storages.entries())
    machine.kernels.closeUpRows(address, column, widthOf(storage), start, end, selection.rows);
  const rows = selection.rows - (end - start);
  writeHeader(machine, address, { rows, columnCount: storages.length, bytes: bytesOf(machine, address) });
  return rows;
}

function* pushMerged<Spec>(
  context: PartContext,
  arrangers: Arrangers<Spec>,
  spec: MergeSpec<Spec>,
  next: Consumer,
): Work {
  const work = new Arena(context.work);
  const size = spec.roundBytes;
  const outputs: Extent[] = [];
  const addRoom = (room: Extent): void => {
    for (const arena = new Arena(room); arena.room >= size; )
      outputs.push({ address: arena.take(size), size });
  };
  addRoom({ address: work.take(spec.outputBytes), size: spec.outputBytes });
  for (let isLast = false; !isLast; ) {
    const given = yield* context.ask<MergeMorsel | undefined>(outputs.length);
    if (given === undefined) return;
    const { morsel, rounds, lease } = given;
    if (lease) addRoom(lease);
    context.beginMorsel(morsel);
    const lengths = rounds.map((round, index) =>
      mergeRound(context.machine, arrangers, spec, round, new Arena(work.rest), outputs[index]),
    );
    for (const [index, rows] of lengths.entries()) {
      if (rows > 0) yield* next.push(outputs[index].address, rows);
      yield* context.checkpoint();
    }
    yield* context.sink.endMorsel(spec.joinsMorsels);
    isLast = given.isLast;
  }
}

/** What sets one operator on runs apart from another: how it arranges a set of rows. */
export interface Arrangers<Spec> {
  /** What arranging that many rows takes, besides their table of slices. */
  scratchBytes(spec: Spec, rows: number): number;
  /** A chunk of input, into a run. */
  input(machine: Machine, spec: Spec, table: SliceTable, scratch: Arena): Selection;
  /** A round of a merge, into part of a longer run. */
  runs(machine: Machine, spec: Spec, table: SliceTable, scratch: Arena): Selection;
  /** A round of the last merge, into output. */
  output(machine: Machine, spec: Spec, table: SliceTable, scratch: Arena): Selection;
}

export interface RunJobs<Spec> extends Arrangers<Spec> {
  readonly sink: PartCode<ChunkSpec<Spec>>;
  readonly source: PartCode<MergeSpec<Spec>>;
}

export function defineRunJobs<Spec>(name: string, arrangers: Arrangers<Spec>): RunJobs<Spec> {
  return {
    ...arrangers,
    sink: { name, open: (context, spec) => new ChunkTask(context, spec, arrangers) },
    source: {
      name: `${name} merge`,
      open: (context, spec, next) => ({ run: () => pushMerged(context, arrangers, spec, next) }),
    },
  };
}
