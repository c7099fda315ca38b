import { batchBytesFor, fixedRowBytes } from "../../columns/batch-size.ts";
import { packSlices } from "../../columns/slices.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import { Arena } from "../../memory/arena.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Reservation } from "../../memory/reservation.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import { runPipeline } from "../../runtime/driver.ts";
import type { RunningPipeline, Source, Target, TaskHandle } from "../../runtime/pipeline.ts";
import { NO_MORSEL } from "../../runtime/pipeline-state.ts";
import type { PartCode } from "../../runtime/task.ts";
import { type Cutter, cutRound, type Part } from "./cut-round.ts";
import { MergeInput } from "./merge-input.ts";
import type { MergeMorsel, MergeSpec, Round } from "./merge-task.ts";
import type { MergeSpace } from "./plan-merge.ts";
import type { QuotaKeeper } from "./quota-keeper.ts";
import { MemoryRun, type Run } from "./run.ts";
import { BYTES_NOT_WORTH_A_JOB } from "./run-jobs.ts";
import type { RunSet } from "./run-set.ts";

/** A task leases room for up to this many further rounds, and this part of the pool. */
const LEASE_LIMITS = { rounds: 7, poolPart: 1 / 64 };
/** A load is worth a job once it would fill the windows for a round, and fills those for this many at most. */
const MOST_LOADED_ROUNDS = 4;

type CutRound = Round & { readonly parts: readonly Part[] };

/**
 * The source that merges runs. A round is the next stretch of the merged order, cut from each run's window by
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
      keepsTiesTogether: plan.estimateCombinedRows !== undefined,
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
