// An operator on runs, and the calling thread's half of its sink, which keeps each run in memory or spills it.

import { bytesOf } from "../../columns/batch.ts";
import type { Fit } from "../../columns/gather.ts";
import { storeKeyList } from "../../columns/keys.ts";
import { withoutCodes } from "../../columns/types.ts";
import { formatBytes } from "../../errors/messages.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { Arena, MiB, total } from "../../memory/sizes.ts";
import {
  filtersOn,
  into,
  type RunningPipeline,
  type Sink,
  type Target,
  type TaskHandle,
} from "../../runtime/pipeline.ts";
import type { PartCode } from "../../runtime/task.ts";
import type { SpillWriter } from "../../spill/spill-writer.ts";
import { BYTES_NOT_WORTH_A_JOB, gatherJob } from "../batches.ts";
import { type Exclusively, exclusiveSteps, type Input, type Operator, type Sizing } from "../operator.ts";
import { Merge, RunMerger, storing } from "./merge.ts";
import { estimateHeads } from "./quota.ts";
import { RunSet } from "./run-set.ts";
import { PASS_SINK_BYTES, RunSizes } from "./run-sizes.ts";
import type { Allowance, ArrangedChunk, ChunkAnswer, ChunkRequest, ChunkSpec } from "./run-tasks.ts";
import { DiskRun, MemoryRun, type Run, type RunPlan, rowsWorthCutting, TooManyGroups } from "./runs.ts";

// Where rows with equal keys become one, or a quota drops rows, merging the runs in memory can free more than
// spilling would. This is what lets groups that fit stay in memory, however long the input.

/** The part of their room that runs in memory fill before combining them is considered. */
const CROWDED = 0.7;

/** Under a quota the order of ties counts, so only the neighbours after the last run on disk can merge. */
function runsToCombine(set: RunSet): MemoryRun[] {
  const first = set.keeper ? set.runs.findLastIndex((run) => run instanceof DiskRun) + 1 : 0;
  return set.runs.slice(first).filter((run) => run instanceof MemoryRun);
}

function combiningPays(set: RunSet, retainableBytes: number, spare: Extent): boolean {
  const { plan, context, keeper } = set;
  const { machine } = context.scope;
  const runs = runsToCombine(set);
  if (runs.length < 2) return false;
  const rows = total(runs, (run) => run.rows);
  const isCrowded =
    set.retainedBytes >= retainableBytes * CROWDED || runs.length >= set.sizes.mostRunsPerMerge;
  if (!isCrowded && rows < rowsWorthCutting(plan)) return false;
  const heads =
    keeper ?? (plan.combinesRows && { quota: { groupKeys: plan.keys, count: 1 }, keyList: set.keyList });
  // Halving the rows each time bounds all this merging by twice the input.
  return !!heads && estimateHeads(machine, heads, runs, new Arena(spare)) <= rows / 2;
}

/** Where the pool has no room for the result, it spills the rounds under way and leaves the rest of each run. */
async function combineMemoryRuns(set: RunSet, work: Extent): Promise<void> {
  const { context, sizes } = set;
  const { reservation, scope } = context;
  const roundBytes = sizes.roundBytesWithin(work.size);
  const bytes = sizes.mergeBytes(roundBytes) + PASS_SINK_BYTES;
  const forWideRows = bytes > work.size ? reservation.tryReserve(bytes) : undefined;
  const area = forWideRows ?? work;
  if (bytes > area.size) return;
  const runs = runsToCombine(set).slice(-sizes.mostRunsPerMerge);
  const kept = new MemoryRun([]);
  let writer: SpillWriter | undefined;
  const target = storing(set, async (slice) => {
    const size = bytesOf(scope.machine, slice.batch);
    const block = writer ? undefined : reservation.tryReserve(size);
    if (block) {
      scope.machine.kernels.copyBytes(block.address, slice.batch, size);
      kept.batches.push({ block, rows: slice.end });
    } else {
      merge.hasEnded = true;
      writer ??= set.store.createWriter();
      await set.writeSlice(writer, slice);
    }
  });
  const merge = new Merge(set, runs, { roundBytes, area, windows: [] }, target, false);
  await merge.run();
  await merge.stop();
  forWideRows?.release();
  const made = writer ? [kept, new DiskRun(await writer.finish())] : [kept];
  set.runs = set.runs.toSpliced(set.runs.indexOf(runs[0]), 0, ...made).filter(({ rows }) => rows > 0);
}

/** A chunk with its scratch. Larger ones miss the cache more, so they come only as the runs grow many. */
const CHUNK_LIMITS = { bytes: 8 * MiB, runsToDouble: 64, mostBytes: 48 * MiB };
/** Until something spills, chunks use this part of the share and leave the rest to runs in memory. */
const CHUNKS_PART_IN_MEMORY = 1 / 3;
/** Leaves room for the gaps between blocks and for the input's read-ahead to vary. */
const USABLE_SHARE = 0.9;

/** The list of runs is outside the pool, so at this length some are merged while input still comes. */
const MOST_RUNS = 4096;

/** The sink that makes runs: leases memory to the tasks that fill chunks, and stores what they make of those. */
export class RunBuilder implements Sink {
  readonly code: PartCode;
  readonly reservation: Reservation;
  readonly workBytes: number;
  /** Where rows with equal keys do not become one, their order counts. */
  readonly fillsMorsels: boolean;
  pipeline: RunningPipeline | undefined;
  readonly #set: RunSet;
  readonly #merger: RunMerger;
  readonly #exclusively: Exclusively;
  /** Those of the last runs in the set, before which a task may still put others. */
  readonly #morsels: number[] = [];
  /** What runs in memory take that are not in the set yet. */
  #pendingRetained = 0;

  constructor(set: RunSet, merger: RunMerger, exclusively: Exclusively) {
    this.code = set.plan.jobs.sink;
    this.reservation = set.context.reservation;
    this.workBytes = set.sizes.taskBytes;
    this.fillsMorsels = !set.plan.combinesRows;
    this.#set = set;
    this.#merger = merger;
    this.#exclusively = exclusively;
  }

  spec(): ChunkSpec<unknown> {
    const { plan, sizes, context } = this.#set;
    const { spec, keys, quota } = plan;
    return {
      spec,
      storages: sizes.inputStorages,
      batchBytes: context.sizing.batchBytes,
      mostSlices: sizes.maxSlices,
      mostRows: rowsWorthCutting(plan),
      top: quota?.groupKeys.length === 0 ? { keys, count: quota.count } : undefined,
      longestValues: [...sizes.longestValues],
      ...this.#allowance,
    };
  }

  async answer(request: ChunkRequest, task: TaskHandle): Promise<ChunkAnswer> {
    this.reservation.wantsShare = true;
    if ("longestValues" in request) await this.#fitLongestValues(request.longestValues, task);
    if ("selection" in request) await this.#add(await this.#makeRun(request), task.morsel, request);
    const block = "lease" in request ? await this.#lease(request.lease) : undefined;
    return { lease: block && task.hold(block), ...this.#allowance };
  }

  endPipeline(): void {
    this.#morsels.length = 0;
  }

  /** Moves everything to disk. */
  async shrink(): Promise<void> {
    await this.pipeline?.notify(this, undefined);
    await this.#exclusively(() => this.#spillAll());
  }

  async #spillAll(): Promise<void> {
    await this.#merger.suspend();
    await this.#set.spillDownTo(0);
    this.#set.releaseSpares();
  }

  /** What runs in memory may take, beside the chunks being filled and arranged. */
  get #retainableBytes(): number {
    return Math.max(
      this.reservation.share * USABLE_SHARE - this.#set.context.sizing.tasks * this.#chunkBytes,
      0,
    );
  }

  get #allowance(): Allowance {
    const forTasks = this.reservation.share * USABLE_SHARE;
    return { chunkBytes: this.#chunkBytes, mostBytes: forTasks / this.#set.context.sizing.tasks };
  }

  get #chunkBytes(): number {
    const { context, runs } = this.#set;
    const part = context.spilled.spillCount > 0 ? 1 : CHUNKS_PART_IN_MEMORY;
    const { bytes, runsToDouble, mostBytes } = CHUNK_LIMITS;
    const affordable = (context.reservation.share * USABLE_SHARE * part) / context.sizing.tasks;
    return Math.min(affordable, bytes * (1 + runs.length / runsToDouble), mostBytes);
  }

  async #lease(bytes: number): Promise<Block | undefined> {
    const set = this.#set;
    const block = this.reservation.tryReserve(bytes);
    if (block || set.retainedBytes === 0) return block;
    await this.#exclusively(() => set.spillDownTo(set.retainedBytes / 2));
    return this.reservation.tryReserve(bytes);
  }

  async #fitLongestValues(lengths: readonly number[], task: TaskHandle): Promise<void> {
    const { sizes, workspaces, keeper } = this.#set;
    const { reservation } = this;
    const widened = (): RunSizes => sizes.widenedTo(lengths);
    const fits = (): boolean =>
      widened().workspaceBytes <= workspaces.permanentBytes && !keeper?.isTooSmallFor(widened());
    if (fits()) return sizes.widen(lengths);
    await task.alone(async () => {
      const { workspaceBytes, widestStrings } = widened();
      const isCrowded = reservation.growthBytes + 2 * workspaceBytes > reservation.share / 2;
      if (isCrowded) await this.shrink();
      await this.#exclusively(async () => {
        await this.#merger.suspend();
        if (workspaceBytes > workspaces.permanentBytes)
          await workspaces.enlarge(workspaceBytes, `a row of ${formatBytes(widestStrings)}`, widestStrings);
        sizes.widen(lengths);
        await keeper?.fitKeys(() => this.#spillAll());
      });
    });
  }

  async #makeRun({ selection, batches, reason }: ArrangedChunk): Promise<Run> {
    const set = this.#set;
    const { scope } = set.context;
    if (set.runs.length === 0) storeKeyList(scope.machine, set.plan.keys, set.keyList);
    if (selection.rows > (set.plan.mostGroups ?? Infinity)) throw new TooManyGroups();
    const retained = set.retainedBytes + this.#pendingRetained + total(batches, ({ bytes }) => bytes);
    const mayRetain = reason === "end" || (reason === "full" && retained <= this.#retainableBytes);
    const run = mayRetain ? this.#tryRetain(batches) : undefined;
    if (run === undefined) {
      const writer = set.store.createWriter();
      await set.write(writer, selection);
      return new DiskRun(await writer.finish());
    }
    const gathering = {
      selection,
      batches: run.batches.map(({ block, rows }) => ({ block: block.extent, rows })),
    };
    if (run.bytes <= BYTES_NOT_WORTH_A_JOB) gatherJob.run(scope.machine, gathering);
    else await scope.run(gatherJob, gathering);
    return run;
  }

  #tryRetain(fits: readonly Fit[]): MemoryRun | undefined {
    const run = new MemoryRun([]);
    for (const { rows, bytes } of fits) {
      const block = this.reservation.tryReserve(bytes);
      if (block === undefined) {
        run.discard();
        return undefined;
      }
      run.batches.push({ block, rows });
    }
    this.#pendingRetained += run.bytes;
    return run;
  }

  #add(run: Run, morsel: number, { reason, spare }: ArrangedChunk): Promise<void> {
    const [set, morsels] = [this.#set, this.#morsels];
    return this.#exclusively(async () => {
      const later = this.fillsMorsels ? total(morsels, (other) => Number(other > morsel)) : 0;
      if (this.fillsMorsels) morsels.splice(morsels.length - later, 0, morsel);
      set.runs.splice(set.runs.length - later, 0, run);
      if (run instanceof MemoryRun) this.#pendingRetained -= run.bytes;
      await this.#withSettledRuns(async () => {
        if (combiningPays(set, this.#retainableBytes, spare)) await combineMemoryRuns(set, spare);
      });
      if (reason === "full") await set.spillDownTo(this.#retainableBytes);
      if (set.runs.length < MOST_RUNS) return;
      await this.#spillAll();
      await this.#withSettledRuns(() => this.#merger.shorten(MOST_RUNS / 2, spare));
    });
  }

  /** Only neighbours may merge, so the runs that could still get others between them are set aside meanwhile. */
  async #withSettledRuns(work: () => Promise<void>): Promise<void> {
    const [set, morsels] = [this.#set, this.#morsels];
    const first = this.pipeline?.firstMorsel ?? Infinity;
    morsels.splice(
      0,
      total(morsels, (morsel) => Number(morsel <= first)),
    );
    const unsettled = set.runs.splice(set.runs.length - morsels.length);
    await work();
    set.runs.push(...unsettled);
  }
}

/** The life of an operator on runs: make them, merge them down to one pass, and deliver that pass. */
async function makeAndMerge(set: RunSet, input: Input, target: Target): Promise<void> {
  const { reservation, scope } = set.context;
  const exclusively = exclusiveSteps(scope);
  const merger = new RunMerger(set);
  const builder = new RunBuilder(set, merger, exclusively);
  reservation.onShrink = () => builder.shrink();
  await input.pushTo(
    into(
      builder,
      filtersOn(target.filters, (column) => set.plan.groupColumns?.[column]),
    ),
  );
  await merger.mergeInto(target, exclusively);
}

/** An operator that takes all of its input before it gives any output, and spills what does not fit. */
export function runOperator<Spec>(
  name: string,
  detail: string,
  input: Operator,
  plan: RunPlan<Spec>,
): Operator {
  const sizesAt = (sizing: Sizing): RunSizes => new RunSizes(input.schema, plan, sizing);
  return {
    name,
    detail,
    schema: withoutCodes(plan.outputSchema),
    inputs: [input],
    minimumBytes: (sizing) => sizesAt(sizing).minimumBytes,
    sourceBytes: (sizing) => sizesAt(sizing).sourceBytes,
    consumers: [{ kind: "sink", workBytes: (sizing) => sizesAt(sizing).taskBytes }],
    produce: (context, [rows], target) =>
      makeAndMerge(new RunSet(context, plan, sizesAt(context.sizing)), rows, target),
  };
}
