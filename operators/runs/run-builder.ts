import { type Batch, mayHoldNulls } from "../../columns/batch.ts";
import type { Fit } from "../../columns/fit-rows.ts";
import { packSlices } from "../../columns/slices.ts";
import { formatBytes } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Block } from "../../memory/block.ts";
import { KiB, MiB, total } from "../../memory/sizes.ts";
import { tryKeepBatch } from "../batches/keep-batch.ts";
import { noteLongestValues } from "../batches/longest-values.ts";
import { DiskRun, MemoryRun, type Run } from "./run.ts";
import { gatherRunJob } from "./run-jobs.ts";
import { rowsWorthCutting } from "./run-plan.ts";
import type { RunSet } from "./run-set.ts";

/** A chunk with its scratch. Larger ones miss the cache more, so they come only as the runs grow many. */
const CHUNK_LIMITS = { bytes: 8 * MiB, runsToDouble: 64, mostBytes: 48 * MiB };
/** Until something spills, chunks use this part of the share and leave the rest to runs in memory. */
const CHUNKS_PART_IN_MEMORY = 1 / 3;
/** Leaves room for the gaps between blocks and for the input's read-ahead to vary. */
const USABLE_SHARE = 0.9;
/** Chunks differ a little in length, and a scratch block should fit the next one too. */
const SCRATCH_HEADROOM = 1.05;

/** Copying this much takes less time than a message to a worker. */
const BYTES_NOT_WORTH_A_JOB = 8 * KiB;

/** Collects the input in chunks, and has each arranged into a run while the next one fills. */
export class RunBuilder {
  readonly #set: RunSet;
  #chunk: Batch[] = [];
  #chunkRows = 0;
  #chunkBytes = 0;
  /** Until there are some, a chunk may need less scratch, and so be longer. */
  #hasSeenNulls = false;
  /** In the order of the input. */
  readonly #pending: Promise<Run>[] = [];
  /** What runs in memory take that are not in the set yet. */
  #pendingRetained = 0;
  #retaining: "within budget" | "all" | "none" = "within budget";

  constructor(set: RunSet) {
    this.#set = set;
  }

  /** What runs in memory may take, beside the chunks being filled and arranged. */
  get retainableBytes(): number {
    const { reservation, sizing } = this.#set.context;
    return reservation.share * USABLE_SHARE - sizing.lanes * this.#chunkTarget;
  }

  /** Says whether a chunk was closed. */
  async add(batch: Batch): Promise<boolean> {
    const { context, sizes } = this.#set;
    await this.#fitLongestValues(batch);
    this.#hasSeenNulls ||= mayHoldNulls(context.scope.machine, batch.block.address);
    const scratchBytes = sizes.scratchBytes(this.#chunkRows + batch.rows, this.#hasSeenNulls);
    const bytes = this.#chunkBytes + batch.block.size + scratchBytes;
    const isFull =
      bytes > this.#chunkTarget ||
      this.#chunk.length === sizes.maxSlices ||
      this.#chunkRows >= rowsWorthCutting(this.#set.plan);
    if (isFull) {
      await this.#closeChunk();
      // Filling a chunk keeps a lane busy too. One more in memory would only make the runs shorter.
      await this.settle(context.sizing.lanes - 1);
    }

    let kept = tryKeepBatch(context, batch);
    if (kept === undefined) {
      await this.settle();
      kept = tryKeepBatch(context, batch);
    }
    if (kept === undefined) {
      await this.#set.spillDownTo(this.#set.retainedBytes / 2);
      kept = tryKeepBatch(context, batch);
    }
    this.#chunk.push(kept ?? batch);
    this.#chunkRows += batch.rows;
    this.#chunkBytes += (kept ?? batch).block.size;
    // A batch on loan must go back before the next is pulled.
    if (kept === undefined) await this.flush("all");
    return isFull || kept === undefined;
  }

  /** Waits until every closed chunk is a run in the set. */
  async settle(leavePending = 0): Promise<void> {
    while (this.#pending.length > leavePending) {
      const run = await this.#pending[0];
      this.#pending.shift();
      if (run instanceof MemoryRun) this.#pendingRetained -= run.bytes;
      this.#set.runs.push(run);
    }
  }

  /** Makes runs of everything. `retaining` says which may stay in memory, if the pool grants it. */
  async flush(retaining: "all" | "none"): Promise<void> {
    this.#retaining = retaining;
    await this.#closeChunk();
    await this.settle();
    this.#retaining = "within budget";
  }

  get #chunkTarget(): number {
    const { context, runs } = this.#set;
    const part = context.spilled.spillCount > 0 ? 1 : CHUNKS_PART_IN_MEMORY;
    const { bytes, runsToDouble, mostBytes } = CHUNK_LIMITS;
    const affordable = (context.reservation.share * USABLE_SHARE * part) / context.sizing.lanes;
    return Math.min(affordable, bytes * (1 + runs.length / runsToDouble), mostBytes);
  }

  /** Makes sure now that any row can be spilled, since `shrink` cannot ask for memory. */
  async #fitLongestValues(batch: Batch): Promise<void> {
    const { context, plan, sizes, workspaces } = this.#set;
    if (!noteLongestValues(context.scope.machine, batch, sizes.inputStorages, sizes.longestValues)) return;

    await this.settle();
    const before = sizes.widestStrings;
    const widest = total(plan.copiedColumns, (column) => sizes.longestValues[column]);
    sizes.widestStrings = widest;
    const { workspaceBytes } = sizes;
    if (workspaceBytes <= workspaces.permanentBytes) return;
    sizes.widestStrings = before;
    if (context.reservation.growthBytes + 2 * workspaceBytes > context.reservation.share / 2)
      await this.shrink();
    await workspaces.enlarge(workspaceBytes, `a row of ${formatBytes(widest)}`, widest);
    sizes.widestStrings = widest;
  }

  /** Moves everything to disk. */
  async shrink(): Promise<void> {
    await this.flush("none");
    await this.#set.spillDownTo(0);
    this.#set.releaseSpares();
  }

  async #closeChunk(): Promise<void> {
    const batches = this.#chunk;
    this.#chunk = [];
    this.#chunkRows = 0;
    this.#chunkBytes = 0;
    if (batches.length > 0) await this.#start(batches);
  }

  /** Without room for its scratch a chunk is halved, down to the one batch that the minimum provides for. */
  async #start(batches: readonly Batch[]): Promise<void> {
    const { context, sizes, scratch } = this.#set;
    const bytes = sizes.scratchBytes(
      total(batches, ({ rows }) => rows),
      this.#hasSeenNulls,
    );
    const tryBorrow = (): Block | undefined => scratch.tryBorrow(bytes, bytes * SCRATCH_HEADROOM);
    let block = tryBorrow();
    while (block === undefined && this.#pending.length > 0) {
      await this.settle(this.#pending.length - 1);
      block = tryBorrow();
    }
    if (block) {
      this.#pending.push(context.scope.background(this.#makeRun(batches, block)));
      return;
    }
    if (batches.length === 1) throw new SpillwayError("INTERNAL", "A batch has more rows than is allowed.");
    await this.#start(batches.slice(0, batches.length >> 1));
    await this.#start(batches.slice(batches.length >> 1));
  }

  async #makeRun(chunk: readonly Batch[], scratch: Block): Promise<Run> {
    const set = this.#set;
    const { scope } = set.context;
    const { selection, batches } = await scope.run(set.plan.jobs.arrangeChunk, {
      spec: set.plan.spec,
      slices: packSlices(chunk.map(({ block, rows }) => ({ batch: block.address, start: 0, end: rows }))),
      scratch: scratch.extent,
      batchBytes: set.sizes.batchBytes,
    });
    set.plan.onChunk?.(selection);
    let run: Run | undefined = this.#tryRetain(batches);
    if (run) {
      const targets = run.batches.map(({ block, rows }) => ({ block: block.extent, rows }));
      const gathering = { selection, batches: targets };
      if (run.bytes <= BYTES_NOT_WORTH_A_JOB) gatherRunJob.run(scope.machine, gathering);
      else await scope.run(gatherRunJob, gathering);
    } else {
      const writer = set.store.createWriter();
      await set.write(writer, selection);
      run = new DiskRun(await writer.finish());
    }
    for (const { block } of chunk) block.release();
    set.scratch.giveBack(scratch);
    return run;
  }

  #tryRetain(fits: readonly Fit[]): MemoryRun | undefined {
    const retained = this.#set.retainedBytes + this.#pendingRetained + total(fits, ({ bytes }) => bytes);
    if (this.#retaining === "none") return undefined;
    if (this.#retaining === "within budget" && retained > this.retainableBytes) return undefined;
    const run = new MemoryRun([]);
    for (const { rows, bytes } of fits) {
      const block = this.#set.context.reservation.tryReserve(bytes);
      if (block === undefined) {
        run.discard();
        return undefined;
      }
      run.batches.push({ block, rows });
    }
    this.#pendingRetained += run.bytes;
    return run;
  }
}
