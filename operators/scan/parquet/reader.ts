import type { Batch } from "../../../columns/batch.ts";
import { storageOf } from "../../../columns/storage.ts";
import type { BatchShape } from "../../../formats/parquet/decode-batches.ts";
import { BYTES } from "../../../kernels/layout/storage.ts";
import type { Block } from "../../../memory/block.ts";
import { clamp, total } from "../../../memory/sizes.ts";
import type { OperatorContext } from "../../operator.ts";
import { BatchShaper } from "./batch-shaper.ts";
import { GroupReader } from "./group-reader.ts";
import { Lane, type LaneSizes } from "./lane.ts";
import type { ScanPlan } from "./plan.ts";

// Reading ahead takes at most this many batches a lane, and this part of the pool.
const BATCHES_AHEAD = 4;
const POOL_FRACTION = 1 / 8;
const MAX_BATCHES_PER_JOB = 16;

/**
 * Hands on a file's batches in order, while jobs decode ahead of the consumer: further into the first open
 * row group, and into later ones on lanes of their own. All of that is growth, and a shrink drops it.
 */
export class ParquetReader {
  readonly #plan: ScanPlan;
  readonly #context: OperatorContext;
  readonly #shaper: BatchShaper;
  readonly #sizes: LaneSizes;
  /** In file order, from the one whose batches are being handed on. */
  readonly #open: GroupReader[] = [];
  #opened = 0;
  /** The first is the minimum's. */
  readonly #lanes: Lane[] = [];
  /** Unset until a second batch is asked for, so that a peek at the file reads little of it. */
  #readsAhead = false;
  #isShrinking = false;
  /** A job found the lanes too small, and they must be replaced. */
  #isOutgrown = false;

  constructor(plan: ScanPlan, context: OperatorContext, sizes: LaneSizes) {
    this.#plan = plan;
    this.#context = context;
    this.#shaper = new BatchShaper(plan, context.sizing.batchBytes);
    this.#sizes = sizes;
  }

  async *batches(): AsyncGenerator<Batch> {
    const { reservation } = this.#context;
    reservation.onShrink = () => this.#dropReadAhead();
    try {
      for (let first = this.#groupAt(0); first; first = this.#groupAt(0)) {
        const batch = first.ready.shift();
        this.#readAhead();
        if (batch) {
          yield batch;
          this.#readsAhead = true;
        } else if (first.job) await first.job;
        else if (first.failure) throw first.failure.error;
        else if (first.rowsLeft === 0) this.#open.shift();
        else if (this.#isShrinking) await this.#dropReadAhead();
        else if (this.#isOutgrown || this.#lanes.length === 0) await this.#replaceLanes();
        else await this.#decodeOneBatch(first);
      }
    } finally {
      this.#readsAhead = false;
      await this.#dropReadAhead();
      reservation.onShrink = undefined;
      this.#releaseLanes(0);
    }
  }

  #groupAt(position: number): GroupReader | undefined {
    const { groups } = this.#plan;
    if (position === this.#open.length && this.#opened < groups.length) {
      this.#open.push(new GroupReader(groups[this.#opened++]));
    }
    return this.#open[position];
  }

  async #replaceLanes(): Promise<void> {
    const { reservation } = this.#context;
    await this.#dropReadAhead();
    this.#releaseLanes(0);
    this.#isOutgrown = false;
    // Keeps the lane out of the part of the minimum that is meant for a batch.
    const keptFree = reservation.tryTake(this.#shaper.usualBytes);
    this.#lanes.push(await Lane.reserve(reservation, this.#sizes).finally(() => keptFree?.release()));
  }

  /** For a consumer that waits while nothing is in flight for it. Only this may use the minimum's block. */
  async #decodeOneBatch(group: GroupReader): Promise<void> {
    const { reservation } = this.#context;
    const { shape } = group.nextBatches(this.#shaper);
    const bytes = this.#shaper.bytesFor(shape);
    let block = reservation.tryReserve(bytes) ?? reservation.tryTake(bytes);
    if (block === undefined) {
      this.#readsAhead = false;
      await this.#dropReadAhead();
      block = await reservation.reserve(bytes, this.#describeRow(shape));
    }
    // Lanes are given out in file order, so the first group lacks one only when every group does.
    group.lane ??= this.#lanes[0];
    this.#startJob(group, group.lane, shape, [block]);
  }

  #describeRow({ stringRoom }: BatchShape): string {
    const { schema, file } = this.#plan;
    const strings = schema.filter((field) => storageOf(field) === BYTES);
    const longest = strings[stringRoom.indexOf(Math.max(...stringRoom))];
    return `a row of ${file.path} with a long value in column "${longest?.name}"`;
  }

  /** Starts a job for each row group that can have a lane and room for its batches. */
  #readAhead(): void {
    const { reservation, sizing, scope } = this.#context;
    const isPaused = this.#isShrinking || this.#isOutgrown || scope.signal.aborted;
    if (!this.#readsAhead || isPaused || this.#lanes.length === 0) return;

    const allowed = reservation.admission.pool.capacity * POOL_FRACTION;
    const laneBytes = this.#sizes.totalBytes;
    const lanes = clamp(
      Math.floor((allowed + laneBytes) / (laneBytes + this.#shaper.usualBytes)),
      1,
      sizing.lanes,
    );
    const share = Math.min(BATCHES_AHEAD * sizing.batchBytes, (allowed - (lanes - 1) * laneBytes) / lanes);
    // The first group has a share to itself, so that later ones cannot starve it.
    let laterRoom = share * Math.max(lanes - 1, 1 / 2);
    for (let position = 0, group = this.#groupAt(0); group; group = this.#groupAt(++position)) {
      if (group.failure) return;
      if (group.rowsLeft > 0 && !group.job) {
        group.lane ??= this.#freeLane(lanes);
        if (group.lane === undefined) return;
        const room = (position === 0 ? share : laterRoom) - group.heldBytes;
        // A job fills half a share, so that the consumer has the other half meanwhile.
        if (room > 0) this.#decodeAhead(group, group.lane, Math.min(room, share / 2));
      }
      if (position > 0) laterRoom -= group.heldBytes;
      if (laterRoom <= 0) return;
    }
  }

  #freeLane(most: number): Lane | undefined {
    const free = this.#lanes.find((lane) => !this.#open.some((group) => group.lane === lane));
    if (free || this.#lanes.length >= most) return free;
    const added = Lane.tryReserve(this.#context.reservation, this.#sizes);
    if (added) this.#lanes.push(added);
    return added;
  }

  #decodeAhead(group: GroupReader, lane: Lane, room: number): void {
    const { shape, count } = group.nextBatches(this.#shaper);
    const bytes = this.#shaper.bytesFor(shape);
    if (bytes > this.#shaper.usualBytes) return;
    const wanted = clamp(Math.floor(room / bytes), 1, Math.min(count, MAX_BATCHES_PER_JOB));
    const blocks: Block[] = [];
    while (blocks.length < wanted) {
      const block = this.#context.reservation.tryReserve(bytes);
      if (block === undefined) break;
      blocks.push(block);
    }
    if (blocks.length > 0) this.#startJob(group, lane, shape, blocks);
  }

  #startJob(group: GroupReader, lane: Lane, shape: BatchShape, blocks: readonly Block[]): void {
    const { scope } = this.#context;
    const finish = async (): Promise<void> => {
      try {
        const result = await group.decode(scope, this.#plan, lane, shape, blocks);
        this.#shaper.learn(result);
        if (result.int96Misfit) throw this.#plan.int96Units.misfit(result.int96Misfit);
        if (result.shortage) {
          this.#sizes.grow(result.shortage);
          this.#isOutgrown = true;
        }
      } catch (error) {
        group.failure = { error };
      }
      group.job = undefined;
      if (group.rowsLeft === 0) group.lane = undefined;
      const isAllDecoded =
        this.#opened === this.#plan.groups.length && total(this.#open, (open) => open.rowsLeft) === 0;
      if (isAllDecoded) this.#releaseLanes(0);
      else this.#readAhead();
    };
    group.job = scope.background(finish());
  }

  async #dropReadAhead(): Promise<void> {
    this.#isShrinking = true;
    while (this.#open.some((group) => group.job)) await Promise.all(this.#open.map((group) => group.job));
    for (const group of this.#open) group.rewind();
    this.#releaseLanes(1);
    this.#isShrinking = false;
  }

  #releaseLanes(kept: number): void {
    for (const lane of this.#lanes.splice(kept)) lane.release();
  }
}
