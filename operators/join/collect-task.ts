// A task's half of the sink that takes rows into a join. It copies them into a chunk, in its own area and then in ever
// larger leases, and has the calling thread store that: as batches, or ordered by partition.

import { headerBytes, readColumn, SCATTERED_BATCH, writeColumn, writeHeader } from "../../columns/batch.ts";
import type { Fit } from "../../columns/gather.ts";
import type { Selection, Slice } from "../../columns/selection.ts";
import type { Storage } from "../../columns/types.ts";
import type { Extent } from "../../memory/free-list.ts";
import { Arena, arrayBytes, blockSize, pieceSize } from "../../memory/sizes.ts";
import type { Part } from "../../runtime/pipeline.ts";
import {
  type Consumer,
  type MaybeWork,
  NO_WORK,
  type PartCode,
  type PartContext,
  type SinkTask,
  type Work,
} from "../../runtime/task.ts";
import { CompactCopy, concatenate, nextBatchOf, noteLongestValues } from "../batches.ts";
import { isIntegerKey, KEY_RANGE_BYTES } from "./keys.ts";
import type { JoinMemory } from "./memory.ts";
import { partitioningBytes } from "./memory.ts";
import { orderByPartition, type Partitioned, type Partitioner } from "./partitioner.ts";
import type { Side, SideShape } from "./shape.ts";

const MOST_SLICES = 1024;
const LEASE_GROWTH = 4;
/** A lease within this factor of what is wanted is not replaced. */
const CLOSE_ENOUGH = 1.5;

export interface CollectState {
  /** The most that a lease may take. */
  readonly chunkBytes: number;
  readonly isPaused: boolean;
}

export interface CollectSpec {
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
  readonly partitioner: Partitioner | undefined;
  readonly state: CollectState;
}

export type CollectRequest =
  | Partitioned
  | { readonly selection: Selection; readonly batches: readonly Fit[] }
  | { readonly least: number; readonly most: number }
  | "resume";

class CollectTask implements SinkTask {
  readonly #context: PartContext;
  readonly #spec: CollectSpec;
  #partitioner: Partitioner | undefined;
  #state: CollectState;
  #lease: Extent | undefined;
  /** What the chunk has left of its area, which is its scratch in the end. */
  #free: Arena;
  #slices: Slice[] = [];
  #rows = 0;

  constructor(context: PartContext, spec: CollectSpec) {
    this.#context = context;
    this.#spec = spec;
    this.#partitioner = spec.partitioner;
    this.#state = spec.state;
    this.#free = new Arena(context.work);
  }

  *push(batch: number, rows: number): Work {
    const { machine, work } = this.#context;
    const copy = CompactCopy.ofBatch(machine, batch, rows, this.#spec.storages);
    if (!this.#fits(copy)) {
      yield* this.#flush();
      yield* this.#renewLease(copy.bytes + partitioningBytes(rows, 1));
    }
    if (this.#fits(copy)) {
      this.#slices.push(copy.writeTo(this.#free.take(copy.bytes)));
      this.#rows += rows;
    } else {
      yield* this.#store([{ batch, start: 0, end: rows }], new Arena(work));
    }
    yield* this.#pauseIfDue();
  }

  endMorsel(): MaybeWork {
    return NO_WORK;
  }

  *end(): Work {
    yield* this.#flush();
    yield* this.#pauseIfDue();
  }

  /** It is told how to store rows from now on, and gives back its lease. */
  *receive(partitioner: Partitioner | undefined): Work {
    this.#partitioner = partitioner;
    if (this.#lease === undefined) return;
    yield* this.#flush();
    this.#useLease(undefined);
  }

  #fits({ rows, bytes }: CompactCopy): boolean {
    const count = this.#slices.length + 1;
    return count <= MOST_SLICES && bytes + partitioningBytes(this.#rows + rows, count) <= this.#free.room;
  }

  *#pauseIfDue(): Work {
    if (this.#state.isPaused) this.#state = yield* this.#context.wait("resume" satisfies CollectRequest);
  }

  *#renewLease(batchBytes: number): Work {
    const size = this.#lease?.size ?? 0;
    // With room for fewer than two batches, a lease would save no call.
    const least = 2 * Math.max(batchBytes, this.#context.work.size);
    const most = Math.min(LEASE_GROWTH * Math.max(size, least / 2), this.#state.chunkBytes);
    if (most < size * CLOSE_ENOUGH && size < most * CLOSE_ENOUGH) return;
    this.#useLease(undefined);
    if (most >= least) this.#useLease(yield* this.#context.ask({ least, most } satisfies CollectRequest));
  }

  #useLease(lease: Extent | undefined): void {
    if (this.#lease) this.#context.release(this.#lease);
    this.#lease = lease;
    this.#free = new Arena(lease ?? this.#context.work);
  }

  *#flush(): Work {
    if (this.#rows > 0) yield* this.#store(this.#slices, this.#free);
    [this.#slices, this.#rows, this.#free] = [[], 0, new Arena(this.#lease ?? this.#context.work)];
  }

  *#store(slices: readonly Slice[], scratch: Arena): Work {
    const [context, spec] = [this.#context, this.#spec];
    let request: CollectRequest;
    if (this.#partitioner) request = orderByPartition(context.machine, this.#partitioner, slices, scratch);
    else {
      const selection = concatenate(context.machine, slices, spec.storages, scratch);
      const batches: Fit[] = [];
      for (let from = 0; from < selection.rows; from += batches[batches.length - 1].rows)
        batches.push(nextBatchOf(context.machine, selection, from, spec.batchBytes));
      request = { selection, batches };
    }
    this.#state = yield* context.ask(request);
  }
}

export const collectSink: PartCode<CollectSpec> = {
  name: "join collect",
  open: (context, spec) => new CollectTask(context, spec),
};

// The step by which an input's rows enter a join. It measures their integer keys and their longest values. On a side
// with singles it gives each row a mark, which says whether it has matched. The marks are a last column, and so spill
// with their rows. They cost no copy: the step's batch is a header over the columns of its input.

interface IntakeSpec {
  readonly shape: SideShape;
  /** The address of the keys' ranges, if they are wanted. */
  readonly ranges: number | undefined;
  /** Unset if no row can come to be spilled. */
  readonly longestValues: readonly number[] | undefined;
}

export function intakeBytes({ storages, singles }: Omit<SideShape, "keys">, rows: number): number {
  return blockSize(singles ? pieceSize(headerBytes(storages.length)) + arrayBytes(rows, 1) : 0);
}

function withMarks(
  { machine, work: { address } }: PartContext,
  batch: number,
  rows: number,
  columns: number,
): number {
  const values = address + pieceSize(headerBytes(columns));
  for (let column = 0; column < columns - 1; column++)
    writeColumn(machine, address, column, readColumn(machine, batch, column));
  writeColumn(machine, address, columns - 1, { validity: 0, offsets: 0, values });
  writeHeader(machine, address, { rows, columnCount: columns, bytes: SCATTERED_BATCH });
  machine.kernels.fillBytes(values, 0, rows);
  return address;
}

function open(context: PartContext, { shape, ranges, longestValues }: IntakeSpec, next: Consumer): Consumer {
  const { machine } = context;
  const { storages, keys, singles } = shape;
  const longest = longestValues && [...longestValues];
  return {
    *push(batch, rows): Work {
      if (longest && noteLongestValues(machine, batch, rows, storages, longest))
        yield* context.wait([...longest]);
      for (let key = 0; ranges && key < keys.length; key++) {
        if (!isIntegerKey(keys[key])) continue;
        const { validity, values } = readColumn(machine, batch, keys[key].column);
        machine.kernels.widenKeyRange(
          ranges + key * KEY_RANGE_BYTES,
          values,
          keys[key].storage,
          validity,
          rows,
        );
      }
      yield* next.push(singles ? withMarks(context, batch, rows, storages.length) : batch, rows);
    },
  };
}

export const intakeStep: PartCode<IntakeSpec> = { name: "join intake", open };

export function intakeOf(
  memory: JoinMemory,
  side: Side,
  use: { mayBuild: boolean; maySpill: boolean },
): Part {
  const [shape, ranges] = [memory.shape[side], memory.ranges[side]];
  if (!use.mayBuild) ranges.allowAny();
  return {
    code: intakeStep,
    reservation: memory.reservation,
    workBytes: intakeBytes(shape, memory.sizes.batchRows),
    spec: (): IntakeSpec => ({
      shape,
      ranges: use.mayBuild ? ranges.address : undefined,
      longestValues: use.maySpill ? [...memory.longestValues[side]] : undefined,
    }),
    answer: (lengths: readonly number[], task) => memory.widen(side, lengths, task),
  };
}
