// Merges runs, in rounds of one batch each. With more runs than windows, just enough neighbours are merged first to
// leave one last pass. A shrink ends the pipeline after the morsels that have been given, and spills what is left;
// another pipeline goes on from there.

import { batchBytesFor, fixedRowBytes } from "../../columns/batch.ts";
import { packSlices, type Slice } from "../../columns/selection.ts";
import { formatBytes } from "../../errors/messages.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { BYTES } from "../../kernels/layout/batch.ts";
import type { Block, Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/pool.ts";
import { Arena, blockSize, clamp, total } from "../../memory/sizes.ts";
import { runPipeline } from "../../runtime/driver.ts";
import {
  into,
  type RunningPipeline,
  type Source,
  type Target,
  type TaskHandle,
  targetBytes,
} from "../../runtime/pipeline.ts";
import { NO_MORSEL } from "../../runtime/pipeline-state.ts";
import { NO_WORK, type PartCode, type SinkTask } from "../../runtime/task.ts";
import type { SpillWriter } from "../../spill/spill-writer.ts";
import { BYTES_NOT_WORTH_A_JOB } from "../batches.ts";
import type { Exclusively } from "../operator.ts";
import { type Cutter, cutRound, MergeInput, type WindowSlice } from "./merge-input.ts";
import type { QuotaKeeper } from "./quota.ts";
import type { RunSet } from "./run-set.ts";
import { PASS_SINK_BYTES, SLICES_PER_RUN } from "./run-sizes.ts";
import type { MergeMorsel, MergeSpec, Round } from "./run-tasks.ts";
import { DiskRun, MemoryRun, type Run } from "./runs.ts";

interface MergeSpace {
  readonly roundBytes: number;
  /** For `RunSizes.mergeBytes`, and the target's parts. */
  readonly area: Extent;
  /** The addresses of those for runs on disk. */
  readonly windows: readonly number[];
}

interface MergePlan extends MergeSpace {
  /** How many runs the memory allows in one merge. */
  readonly fanIn: number;
  /** The growth that the area is, if rows are wide, and that the windows are. */
  readonly areaBlocks: readonly Block[];
  readonly windowBlocks: readonly Block[];
}

/** When windows are short, at most this part of them goes to reading ahead. */
const READ_AHEAD_PART = 1 / 4;

function countOnDisk(runs: readonly Run[]): number {
  return total(runs, (run) => Number(run instanceof DiskRun));
}

/** Enough to load the next round while each task has one and another awaits delivery. */
function readAheadWindows({ context, sizes }: RunSet): number {
  return Math.ceil(((context.sizing.tasks + 2) * sizes.batchBytes) / sizes.windowBytes);
}

/** The growth that is left for windows and runs in memory, once the rounds have what they need. */
function roomForRuns({ context, sizes }: RunSet): number {
  const { tasks } = context.sizing;
  const rounds = 2 * sizes.batchBytes + (tasks - 1) * sizes.mergeTaskBytes(sizes.batchBytes);
  return Math.max(context.reservation.share - rounds, context.reservation.share / 2);
}

/** A run on disk takes a window where in memory it takes its whole size, so spilling makes room. */
async function makeRoomForWindows(set: RunSet): Promise<void> {
  while (countOnDisk(set.runs) > 0 && set.retainedBytes > 0) {
    const windows = (countOnDisk(set.runs) + readAheadWindows(set)) * set.sizes.windowBytes;
    if (set.retainedBytes + windows <= roomForRuns(set)) return;
    await set.spillDownTo(Math.max(roomForRuns(set) - windows, 0));
  }
}

/** Finds room for a merge, with windows for as many of the runs as the memory allows: in `work`, then in growth. */
async function planMerge(
  set: RunSet,
  work: Extent,
  roundBytes: number,
  targetBytes: number,
): Promise<MergePlan> {
  const { context, runs, sizes } = set;
  const { windowBytes, mostRunsPerMerge } = sizes;
  const arena = new Arena(work);
  const take = async (size: number, blocks: Block[]): Promise<number> => {
    if (size <= arena.room) return arena.take(size);
    const block = await set.reserve(size, `merging rows of up to ${formatBytes(sizes.widestStrings)}`);
    blocks.push(block);
    return block.address;
  };
  await makeRoomForWindows(set);
  const [areaBlocks, windowBlocks]: Block[][] = [[], []];
  const size = sizes.mergeBytes(roundBytes) + targetBytes;
  const area = { address: await take(size, areaBlocks), size };
  const windows: number[] = [];
  while (windows.length < 2 && countOnDisk(runs) > 0) windows.push(await take(windowBytes, windowBlocks));

  const onDisk = countOnDisk(runs);
  const readAhead = Math.min(readAheadWindows(set), sizes.maxSlices - SLICES_PER_RUN * mostRunsPerMerge);
  const wanted = onDisk > 0 ? Math.min(onDisk, mostRunsPerMerge) + readAhead : 0;
  while (windows.length < wanted && windowBytes <= arena.room) windows.push(arena.take(windowBytes));
  const room = roomForRuns(set);
  while (windows.length < wanted && context.reservation.growthBytes + windowBytes <= room) {
    const block = context.reservation.tryReserve(windowBytes);
    if (block === undefined) break;
    windowBlocks.push(block);
    windows.push(block.address);
  }
  const forRuns = windows.length - Math.min(readAhead, Math.floor(windows.length * READ_AHEAD_PART));
  const fanIn = forRuns < onDisk ? clamp(forRuns, 2, mostRunsPerMerge) : mostRunsPerMerge;
  return { roundBytes, area, windows, fanIn, areaBlocks, windowBlocks };
}

/** A task leases room for up to this many further rounds, and this part of the pool. */
const LEASE_LIMITS = { rounds: 7, poolPart: 1 / 64 };
/** A load is worth a job once it would fill the windows for a round, and fills those for this many at most. */
const MOST_LOADED_ROUNDS = 4;

type CutRound = Round & { readonly parts: readonly WindowSlice[] };

/**
 * The source that merges runs. A round is the next part of the merged order, cut from each run's window by
 * binary search, which a task turns into one batch. A morsel is as many rounds as the task has room for.
 */
export class Merge implements Source {
  readonly code: PartCode;
  readonly reservation: Reservation;
  readonly workBytes: number;
  readonly isBrief: boolean;
  pipeline: RunningPipeline | undefined;
  /** Once set, it gives no further morsel, and what is left of each run is again a run. */
  hasEnded = false;
  hasShortMorsels = true;
  readonly #set: RunSet;
  readonly #target: Target;
  /** The last part that its rows reach as they are. */
  readonly #taker: Target["steps"][number];
  readonly #input: MergeInput;
  readonly #keeper: QuotaKeeper | undefined;
  readonly #cutter: Cutter;
  readonly #spec: MergeSpec<unknown>;
  readonly #work: Extent;
  readonly #roundWindows: number;
  /** Resolves once it has given a morsel, or never will. */
  readonly #begun: Promise<void>;
  #begin = (): void => {};
  #morsels = 0;
  /** Set while tasks may be reading the runs. Resolves once all the morsels so far have been taken off those. */
  #arranging: Promise<void> | undefined;
  #loading: Promise<void> | undefined;

  /** The last merge gives the operator's output; any other gives batches of a longer run. */
  constructor(set: RunSet, runs: readonly Run[], space: MergeSpace, target: Target, isLast: boolean) {
    const { context, keyList, plan, sizes } = set;
    const { roundBytes } = space;
    const storages = isLast ? sizes.outputStorages : sizes.runStorages;
    const area = new Arena(space.area);
    this.code = plan.jobs.source;
    this.reservation = context.reservation;
    this.workBytes = sizes.mergeTaskBytes(roundBytes);
    this.isBrief =
      total(runs, (run) => (run instanceof MemoryRun ? run.bytes : Infinity)) <= BYTES_NOT_WORTH_A_JOB;
    this.#set = set;
    this.#target = target;
    this.#taker = target.steps.find(({ makesGroups }) => makesGroups) ?? target.sink;
    this.#input = new MergeInput(set, runs, space.windows, area.take(sizes.unreadTableBytes));
    this.#keeper = set.keeper?.begin(isLast) ? set.keeper : undefined;
    this.#cutter = {
      machine: context.scope.machine,
      table: area.take(sizes.cutTableBytes),
      keyList,
      keepsTiesTogether: plan.combinesRows === true,
      mostRows: sizes.roundRows(roundBytes),
      rowBytes: fixedRowBytes(storages) + (isLast ? sizes.decodedBytes : 0),
      room: roundBytes - batchBytesFor(storages, 0),
    };
    // Narrow rows reach a round's limit of rows long before they fill its room.
    const fullBytes = storages.includes(BYTES) ? Infinity : batchBytesFor(storages, this.#cutter.mostRows);
    this.#spec = {
      spec: plan.spec,
      storages,
      dictionaries: isLast ? set.dictionaries : undefined,
      outputBytes: blockSize(roundBytes),
      roundBytes: blockSize(Math.min(roundBytes, fullBytes)),
      joinsMorsels: target.sink.fillsMorsels === true,
    };
    this.#work = area.rest;
    this.#roundWindows = Math.ceil(roundBytes / sizes.windowBytes);
    this.#begun = new Promise((resolve) => {
      this.#begin = resolve;
    });
  }

  /** Groups have no order to keep. Sorted rows do, so only one task can join its morsels. */
  get isWaiting(): boolean {
    const isSerial = this.#spec.joinsMorsels && !this.#cutter.keepsTiesTogether && !this.#taker.makesGroups;
    return this.#morsels > 0 && !isSerial && !this.#taker.isPeeking;
  }

  async run(): Promise<void> {
    await runPipeline({ ...this.#set.context, work: this.#work }, this, this.#target).finally(this.#begin);
  }

  spec(): MergeSpec<unknown> {
    return this.#spec;
  }

  async answer(room: number, task: TaskHandle): Promise<MergeMorsel | undefined> {
    const input = this.#input;
    task.morsel = NO_MORSEL;
    while (!this.hasEnded && !task.isRetiring) {
      const mayLoad = !this.#loading && input.loadable > 0;
      const isLoadDue = mayLoad && input.loadable >= this.#roundWindows;
      const underWay = this.#loading ?? this.#arranging;
      const round = isLoadDue ? undefined : this.#tryCut({ evenIfStarved: !mayLoad && !underWay });
      if (round) return this.#give(round, room, task);
      if (!mayLoad && !underWay) throw new SpillwayError("INTERNAL", "A merge could not go on.");
      await (mayLoad ? this.#load() : underWay);
    }
    return undefined;
  }

  /** Resolves once nothing reads the runs or the windows. It gives a morsel first, so shrinks cannot stall it. */
  async stop(): Promise<void> {
    await this.#begun;
    this.hasEnded = true;
    await Promise.all([this.#loading, this.#arranging]);
    if (this.#keeper?.isSpent) this.#input.discardRuns();
  }

  #give(first: CutRound, room: number, task: TaskHandle): MergeMorsel {
    const { scope } = this.#set.context;
    const { roundBytes, outputBytes } = this.#spec;
    const affordable = (this.reservation.admission.pool.capacity * LEASE_LIMITS.poolPart) / roundBytes;
    const further = this.#taker.isPeeking ? 0 : Math.min(LEASE_LIMITS.rounds, Math.floor(affordable));
    const mayLease = room * roundBytes <= outputBytes && further > 0 && this.#morsels > 1 && !this.hasEnded;
    const lease = mayLease ? task.tryLease(further * roundBytes) : undefined;
    const most = this.#taker.isPeeking ? 1 : room + (lease ? further : 0);
    const rounds = [first];
    while (rounds.length < most && !this.hasEnded) {
      const round = this.#tryCut({ evenIfStarved: false });
      if (round === undefined) break;
      rounds.push(round);
    }
    const arranging = Promise.all([this.#arranging, task.nextCall()]).then(() => {
      scope.signal.throwIfAborted();
      for (const { parts } of rounds) for (const { window, end } of parts) this.#input.useUp(window, end);
      if (this.#arranging === arranging) this.#arranging = undefined;
    });
    this.#arranging = scope.background(arranging);
    this.hasShortMorsels = most === 1;
    task.morsel = this.#morsels++;
    this.#begin();
    return {
      morsel: task.morsel,
      rounds: rounds.map(({ slices, excess }) => ({ slices, excess })),
      lease,
      isLast: this.hasEnded,
    };
  }

  #load(): Promise<void> {
    const count = Math.min(this.#input.loadable, MOST_LOADED_ROUNDS * this.#roundWindows);
    this.#loading = this.#set.context.scope.background(
      this.#input.load(count).then(() => {
        this.#loading = undefined;
      }),
    );
    return this.#loading;
  }

  /** A starved round would be larger if more of the runs were in memory. */
  #tryCut({ evenIfStarved }: { evenIfStarved: boolean }): CutRound | undefined {
    // The table is written to, and once the query has stopped it may be another's memory.
    this.#set.context.scope.signal.throwIfAborted();
    const windows = this.#input.candidates();
    if (windows === undefined) return undefined;
    const { parts, isStarved } = cutRound(this.#cutter, windows);
    if (isStarved && !evenIfStarved) return undefined;
    for (const { window, end } of parts) window.start = end;
    const excess = this.#keeper?.excessIn(parts);
    this.hasEnded =
      this.#keeper?.isSpent || windows.every(({ start, end, isFrontier }) => start === end && !isFrontier);
    return { parts, slices: packSlices(parts), excess };
  }
}

export const passSink: PartCode<undefined, SinkTask> = {
  name: "pass",
  open: (context) => ({
    push: (batch, end) => context.wait({ batch, start: 0, end } satisfies Slice),
    endMorsel: () => NO_WORK,
    end: () => NO_WORK,
  }),
};

/** The target of a merge that makes a longer run. Each batch is stored in its turn, from where its task has it. */
export function storing({ context }: RunSet, store: (batch: Slice) => Promise<void>): Target {
  return into({
    code: passSink,
    reservation: context.reservation,
    workBytes: 0,
    spec: () => undefined,
    async answer(batch: Slice, task: TaskHandle) {
      await task.blockUntil(() => task.isFirst);
      await store(batch);
    },
  });
}

/** A merge of `count` runs from `start` on into one on disk. Only neighbours merge, or ties would swap. */
interface Pass {
  readonly start: number;
  count: number;
  readonly writer: SpillWriter;
}

/** Where the `count` neighbours with the fewest rows begin. */
function shortestNeighbours(runs: readonly Run[], count: number): number {
  const lengths = runs.map((run) => run.rows);
  let rows = total(lengths.slice(0, count), (length) => length);
  let best = { start: 0, rows };
  for (let start = 1; start + count <= runs.length; start++) {
    rows += lengths[start + count - 1] - lengths[start - 1];
    if (rows < best.rows) best = { start, rows };
  }
  return best.start;
}

/** Merges a set's runs in as many passes as the memory demands. Each is a pipeline, which a shrink ends early. */
export class RunMerger {
  readonly #set: RunSet;
  #open: { readonly merge: Merge; readonly windowBlocks: readonly Block[] } | undefined;
  /** Unset in the last merge. It outlives a suspension, so that being shrunk often cannot stall it. */
  #pass: Pass | undefined;

  constructor(set: RunSet) {
    this.#set = set;
  }

  async mergeInto(target: Target, exclusively: Exclusively): Promise<void> {
    const set = this.#set;
    await exclusively(() => this.suspend());
    while (set.runs.length > 0)
      await this.#merge(exclusively, set.context.work, set.sizes.batchBytes, target);
  }

  /** Does whole passes until there are no more than `count` runs, which must be more than one merge can take. */
  async shorten(count: number, work: Extent): Promise<void> {
    const { sizes } = this.#set;
    const roundBytes = sizes.roundBytesWithin(work.size - sizes.leastWindowsBytes);
    while (this.#set.runs.length > count) await this.#merge((step) => step(), work, roundBytes);
  }

  /** Gives back the merge's windows. The next goes on from here with whatever memory there is then. */
  async suspend(): Promise<void> {
    const set = this.#set;
    await this.#open?.merge.stop();
    for (const block of this.#open?.windowBlocks ?? []) block.release();
    this.#open = undefined;
    const left = set.runs.filter((run) => run.rows > 0);
    if (this.#pass) this.#pass.count -= set.runs.length - left.length;
    set.runs = left;
    set.releaseSpares();
  }

  /** Runs the last merge, or a pass that brings that nearer, until it ends or is suspended. */
  async #merge(exclusively: Exclusively, work: Extent, roundBytes: number, target?: Target): Promise<void> {
    const set = this.#set;
    const { merge, areaBlocks } = await exclusively(async () => {
      const plan = await planMerge(set, work, roundBytes, target ? targetBytes(target) : PASS_SINK_BYTES);
      const pass = await this.#choosePass(plan.fanIn);
      const runs = pass ? set.runs.slice(pass.start, pass.start + pass.count) : set.runs;
      const to = pass ? storing(set, (batch) => set.writeSlice(pass.writer, batch)) : (target as Target);
      const open = { ...plan, merge: new Merge(set, runs, plan, to, pass === undefined) };
      this.#open = open;
      return open;
    });
    await merge.run();
    await exclusively(async () => {
      await this.suspend();
      for (const block of areaBlocks) block.release();
      if (this.#pass?.count === 0) await this.#endPass(this.#pass);
    });
  }

  async #choosePass(fanIn: number): Promise<Pass | undefined> {
    const { runs, store } = this.#set;
    if (this.#pass && this.#pass.count > fanIn) await this.#endPass(this.#pass);
    if (this.#pass === undefined && runs.length > fanIn) {
      // As few as leave one last pass.
      const count = Math.min(fanIn, runs.length - fanIn + 1);
      this.#pass = { start: shortestNeighbours(runs, count), count, writer: store.createWriter() };
    }
    return this.#pass;
  }

  /** What a pass has merged comes before all that is left of its runs, so it may end at any round. */
  async #endPass({ start, writer }: Pass): Promise<void> {
    this.#set.runs.splice(start, 0, new DiskRun(await writer.finish()));
    this.#pass = undefined;
  }
}
