// The sink by which a pipeline's rows reach the calling thread, as batches in the order of their morsels. A task
// fills a lease with batches, and comes back when that is full. Where the pool has no lease for it, it lends
// the batch that it has at hand, and waits.
//
// What is done ahead of a consumer that may stall is at most an eighth of the pool, for all queries together.

import { type Batch, bytesOf, maxBatchRows } from "../columns/batch.ts";
import type { Fit } from "../columns/gather.ts";
import type { Slice } from "../columns/selection.ts";
import type { Storage } from "../columns/types.ts";
import { Block, type Extent } from "../memory/free-list.ts";
import type { Reservation } from "../memory/pool.ts";
import { Arena, blockSize, total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import {
  type Backlog,
  into,
  type RunningPipeline,
  type Sink,
  type Target,
  type TaskHandle,
} from "../runtime/pipeline.ts";
import { NO_MORSEL } from "../runtime/pipeline-state.ts";
import {
  type MaybeWork,
  NO_WORK,
  type PartCode,
  type PartContext,
  type SinkTask,
  type Work,
} from "../runtime/task.ts";
import { Conditions } from "../runtime/waiting.ts";
import { CompactCopy, concatenate, concatenatingBytes, trimBatch } from "./batches.ts";
import type { OperatorContext, Sizing } from "./operator.ts";

/** Batches under half of this part of a full one are staged, and go on together. */
const STAGING_PART = 1 / 3;
const MOST_STAGED = 64;
/** A lease doubles up to this many batches, and this part of a share of the pool. */
const LEASE_LIMITS = { batches: 8, sharePart: 1 / 16 };
/** What the batches of a queue that keeps their order take at most, where none of that is pinned. */
const ORDERED_PART = 1 / 8;
/** Later morsels leave this much of it, so that they cannot starve the first. */
const KEPT_FOR_FIRST_BATCHES = 2;

/** The first rows of a morsel. */
interface MorselStart {
  readonly morsel: number;
  readonly rows: number;
}

const NO_ROWS: MorselStart = { morsel: -1, rows: 0 };

interface QueueSpec {
  /** These have been handed on already. */
  readonly repeated: MorselStart;
  readonly storages: readonly Storage[];
  readonly batchBytes: number;
  readonly isOrdered: boolean;
}

interface Delivery {
  /** See `Batch.input`. */
  readonly input: number;
  /** They lie one after another, from the start of the task's lease. */
  readonly filled: readonly Fit[];
  /** What the next batch takes; 0 if no lease is wanted. */
  readonly wanted: number;
  /** The same rows where they are now, to be lent if there is no lease. */
  readonly offered: readonly Slice[];
}

function stagingOf(batchBytes: number): { bytes: number; rows: number; scratchBytes: number } {
  const bytes = Math.floor(batchBytes * STAGING_PART);
  const rows = maxBatchRows([], bytes);
  return { bytes, rows, scratchBytes: concatenatingBytes(rows, MOST_STAGED) };
}

/** What a task works in for a queue. */
export function queueBytes({ batchBytes }: Sizing): number {
  const { bytes, scratchBytes } = stagingOf(batchBytes);
  return blockSize(scratchBytes + bytes);
}

class QueueTask implements SinkTask {
  readonly outlastsFailure: boolean;
  readonly #context: PartContext;
  readonly #spec: QueueSpec;
  readonly #mostStagedRows: number;
  readonly #scratch: Extent;
  readonly #staging: Extent;
  #staged: Slice[] = [];
  #stagedRows = 0;
  #stagedBytes = 0;
  #lease = new Arena({ address: 0, size: 0 });
  #filled: Fit[] = [];
  #rows = 0;
  #deliveredRows = 0;
  #skippedRows = 0;

  constructor(context: PartContext, spec: QueueSpec) {
    const { bytes, rows, scratchBytes } = stagingOf(spec.batchBytes);
    const { address } = context.work;
    this.outlastsFailure = spec.isOrdered;
    this.#context = context;
    this.#spec = spec;
    this.#mostStagedRows = rows;
    this.#scratch = { address, size: scratchBytes };
    this.#staging = { address: address + scratchBytes, size: bytes };
  }

  *push(batch: number, end: number): Work {
    const { machine, morsel } = this.#context;
    const { storages, isOrdered, repeated } = this.#spec;
    const start = morsel === repeated.morsel ? Math.min(repeated.rows - this.#skippedRows, end) : 0;
    const rows = end - start;
    this.#skippedRows += start;
    if (rows === 0) return;
    if (start > 0) trimBatch(machine, batch, storages, start, rows);
    const copy = CompactCopy.ofBatch(machine, batch, rows, storages);
    const isSmall = 2 * copy.bytes <= this.#staging.size && 2 * rows <= this.#mostStagedRows;
    const fits =
      this.#stagedBytes + copy.bytes <= this.#staging.size && this.#stagedRows + rows <= this.#mostStagedRows;
    if (!isSmall || !fits || this.#staged.length === MOST_STAGED) yield* this.#unstage();
    if (isSmall) {
      this.#staged.push(copy.writeTo(this.#staging.address + this.#stagedBytes));
      this.#stagedBytes += copy.bytes;
      this.#stagedRows += rows;
    } else {
      yield* this.#add(copy, [{ batch, start: 0, end: rows }]);
    }
    this.#rows += rows;
    // The first rows may be all that is wanted, so they go at once, and later ones ever less often.
    if (isOrdered && this.#rows >= 2 * this.#deliveredRows) yield* this.end();
  }

  endMorsel(): MaybeWork {
    return this.#spec.isOrdered ? this.end() : NO_WORK;
  }

  *end(): Work {
    yield* this.#unstage();
    if (this.#filled.length > 0) yield* this.#deliver(0, []);
    this.#deliveredRows = this.#rows;
  }

  *#unstage(): Work {
    const { machine } = this.#context;
    const staged = this.#staged;
    if (staged.length === 0) return;
    [this.#staged, this.#stagedRows, this.#stagedBytes] = [[], 0, 0];
    const selection = concatenate(machine, staged, this.#spec.storages, new Arena(this.#scratch));
    yield* this.#add(CompactCopy.ofRows(machine, selection), staged);
  }

  *#add(copy: CompactCopy, offered: readonly Slice[]): Work {
    if (copy.bytes > this.#lease.room) yield* this.#deliver(copy.bytes, offered);
    if (this.#lease.room === 0) return;
    copy.writeTo(this.#lease.take(copy.bytes));
    this.#filled.push({ rows: copy.rows, bytes: copy.bytes });
  }

  *#deliver(wanted: number, offered: readonly Slice[]): Work {
    const filled = this.#filled.splice(0);
    this.#lease = new Arena({ address: 0, size: 0 });
    const lease = yield* this.#context.wait<Extent | undefined>({
      input: this.#context.input,
      filled,
      wanted,
      offered,
    } satisfies Delivery);
    if (lease) this.#lease = new Arena(lease);
  }
}

export const queueSink: PartCode<QueueSpec> = {
  name: "queue",
  open: (context, spec) => new QueueTask(context, spec),
};

class Queue implements Sink {
  readonly code = queueSink;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly mayStall: boolean;
  pipeline: RunningPipeline | undefined;
  isPeeking: boolean;
  loans = 0;
  readonly #machine: Machine;
  readonly #spec: QueueSpec;
  readonly #tasks: number;
  readonly #conditions = new Conditions();
  /** In order. Those of a pipeline that has ended have morsel -1. */
  #ready: { morsel: number; readonly batch: Batch }[] = [];
  /** By the number of their task. */
  readonly #leases = new Map<number, Block>();
  #handedOn = NO_ROWS;
  #repeated = NO_ROWS;
  #deliveredBytes = 0;
  #isConsumerWaiting = false;

  constructor(
    { reservation, scope, sizing, mayStall = true }: OperatorContext,
    storages: readonly Storage[],
    isOrdered: boolean,
  ) {
    this.#machine = scope.machine;
    this.reservation = reservation;
    this.workBytes = queueBytes(sizing);
    this.mayStall = isOrdered && mayStall;
    this.isPeeking = isOrdered;
    this.#spec = {
      storages,
      batchBytes: sizing.batchBytes,
      isOrdered,
      repeated: NO_ROWS,
    };
    this.#tasks = sizing.tasks;
    reservation.pinsGrowth = this.mayStall;
    reservation.onShrink = async () => this.pipeline?.shrink();
  }

  get isBusy(): boolean {
    return !this.#isConsumerWaiting || this.#hasNext;
  }

  get backlog(): Backlog | undefined {
    if (!this.#spec.isOrdered) return undefined;
    return {
      firstMorsel: this.#ready.find(({ morsel }) => morsel >= 0)?.morsel ?? NO_MORSEL,
      isCatchingUp: this.#isCatchingUp,
      drop: (morsel) => {
        this.#dropAfter(-1);
        this.#repeated = { morsel, rows: this.#handedOn.morsel === morsel ? this.#handedOn.rows : 0 };
      },
    };
  }

  spec(): QueueSpec {
    return { ...this.#spec, repeated: this.#repeated };
  }

  review(): void {
    this.#conditions.review();
  }

  async answer({ input, filled, wanted, offered }: Delivery, task: TaskHandle): Promise<Extent | undefined> {
    const lease = this.#leases.get(task.number);
    this.#leases.delete(task.number);
    if (lease) {
      const blocks = this.reservation.carve(
        lease,
        filled.map(({ bytes }) => bytes),
      );
      this.#enqueue(
        blocks.map((block, index) => ({ block, rows: filled[index].rows, input })),
        task,
      );
    }
    if (lease && this.isPeeking) await task.blockUntil(() => !this.isPeeking);
    if (wanted === 0) return undefined;
    // With nothing for the consumer to take, it is this task that it waits for.
    const isNeeded = (): boolean => this.#isConsumerWaiting && !this.#hasNext && task.isFirst;
    // A loan then saves a copy and a call, and another task works ahead meanwhile.
    const isWholeMorsel =
      this.#spec.isOrdered &&
      this.#tasks > 1 &&
      this.pipeline?.source.hasShortMorsels &&
      this.#handedOn.morsel !== task.morsel;
    // A copy of a huge row would take the room that its consumer needs.
    const isHuge = wanted > this.reservation.admission.pool.hugeBytes;
    let block: Block | undefined;
    await task.blockUntil(() => {
      if (!isHuge && !(isWholeMorsel && isNeeded())) block ??= this.#tryLease(wanted, task, isNeeded());
      return block !== undefined || isNeeded();
    });
    if (block) this.#leases.set(task.number, block);
    else await this.#lend(offered, input, task);
    return block?.extent;
  }

  endPipeline(lastMorsel: number): void {
    this.#dropAfter(lastMorsel);
    for (const entry of this.#ready) entry.morsel = -1;
    [this.#handedOn, this.#repeated] = [NO_ROWS, NO_ROWS];
    this.review();
  }

  async *batches(producing: Promise<void>, signal: AbortSignal): AsyncGenerator<Batch> {
    let hasEnded = false;
    void Promise.allSettled([producing]).then(() => {
      hasEnded = true;
      this.review();
    });
    for (;;) {
      this.#isConsumerWaiting = true;
      this.pipeline?.review();
      // A rewind may drop the batch before this goes on.
      do await this.#conditions.until(() => this.#hasNext || hasEnded);
      while (!this.#hasNext && !hasEnded);
      this.#isConsumerWaiting = false;
      const next = this.#ready.shift();
      if (next === undefined) return await producing;
      const { morsel, rows } = this.#handedOn;
      this.#handedOn = { morsel: next.morsel, rows: next.batch.rows + (next.morsel === morsel ? rows : 0) };
      await this.pipeline?.verify();
      // If the query has stopped meanwhile, the block may already be another's.
      signal.throwIfAborted();
      yield next.batch;
      this.isPeeking = false;
    }
  }

  get #firstMorsel(): number {
    return this.pipeline?.firstMorsel ?? -1;
  }

  get #hasNext(): boolean {
    return this.#ready.length > 0 && this.#ready[0].morsel <= this.#firstMorsel;
  }

  /** Until then it takes no growth, so no morsel is made more than twice. */
  get #isCatchingUp(): boolean {
    return this.#firstMorsel <= this.#repeated.morsel && this.#repeated !== NO_ROWS;
  }

  #dropAfter(lastMorsel: number): void {
    for (const lease of this.#leases.values()) lease.release();
    this.#leases.clear();
    for (const { morsel, batch } of this.#ready) if (morsel > lastMorsel) batch.block.release();
    this.#ready = this.#ready.filter(({ morsel }) => morsel <= lastMorsel);
  }

  #enqueue(batches: readonly Batch[], task: TaskHandle): void {
    const morsel = this.#spec.isOrdered ? task.morsel : -1;
    const entries = batches.map((batch) => ({ morsel, batch }));
    this.#ready.splice(this.#ready.findLastIndex((entry) => entry.morsel <= morsel) + 1, 0, ...entries);
    this.#deliveredBytes += total(batches, ({ block }) => block.size);
    this.review();
  }

  async #lend(offered: readonly Slice[], input: number, task: TaskHandle): Promise<void> {
    const lender = {
      forget: (): void => {
        this.loans--;
        this.pipeline?.review();
      },
    };
    const blockOf = (address: number): Block =>
      new Block({ address, size: bytesOf(this.#machine, address) }, true, lender);
    this.loans += offered.length;
    this.#enqueue(
      offered.map(({ batch, end }) => ({ block: blockOf(batch), rows: end, input })),
      task,
    );
    await task.blockUntil(() => this.loans === 0 && !this.isPeeking);
  }

  #tryLease(wanted: number, task: TaskHandle, isNeeded: boolean): Block | undefined {
    const { reservation } = this;
    const { pool } = reservation.admission;
    const { batchBytes, isOrdered } = this.#spec;
    const most = Math.min(
      LEASE_LIMITS.batches * batchBytes,
      Math.max(reservation.share * LEASE_LIMITS.sharePart, wanted),
    );
    let room = this.#tasks * most - total(this.#ready, ({ batch }) => batch.block.size);
    const forOrder = this.mayStall
      ? reservation.admission.roomToPin
      : pool.capacity * ORDERED_PART - reservation.growthBytes;
    if (isOrdered) room = forOrder - (task.isFirst ? 0 : KEPT_FOR_FIRST_BATCHES * batchBytes);
    // The first morsel's task need not be further ahead than keeps the consumer busy.
    const ahead = total(this.#ready, ({ morsel, batch }) => (morsel <= task.morsel ? batch.block.size : 0));
    if (isOrdered && task.isFirst) room = Math.min(room, most - ahead + wanted);
    if (this.#isCatchingUp || (wanted > room && !(isNeeded && room > 0))) return undefined;
    const batches = Math.max(Math.floor(Math.min(this.#deliveredBytes, most, room) / wanted), 1);
    return (
      reservation.tryReserve(batches * wanted) ?? (batches > 1 ? reservation.tryReserve(wanted) : undefined)
    );
  }
}

/**
 * The rows that `produce` pushes, as batches.
 *
 * @param isDrained the rows may come in any order, and the consumer does not wait for the caller while they do
 */
export async function* pullFrom(
  context: OperatorContext,
  storages: readonly Storage[],
  produce: (context: OperatorContext, target: Target) => Promise<void>,
  isDrained = false,
): AsyncGenerator<Batch> {
  const scope = context.scope.openPart();
  const reservation = context.reservation.admission.openReservation(context.reservation.name);
  scope.defer(() => reservation.close());
  const queue = new Queue({ ...context, reservation }, storages, !isDrained);
  try {
    yield* queue.batches(produce({ ...context, scope }, into(queue)), scope.signal);
  } finally {
    await scope.stop();
  }
}

export const discardingSink: PartCode<undefined> = {
  name: "discard",
  open: (): SinkTask => ({ push: () => NO_WORK, endMorsel: () => NO_WORK, end: () => NO_WORK }),
};

/** For a pipeline whose rows are not wanted. */
export function intoNothing({ reservation }: OperatorContext): Target {
  return into({ code: discardingSink, reservation, workBytes: 0, spec: () => undefined });
}
