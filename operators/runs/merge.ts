import type { Batch } from "../../columns/batch.ts";
import { batchBytesFor, fixedRowBytes } from "../../columns/batch-size.ts";
import { packSlices } from "../../columns/slices.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Block } from "../../memory/block.ts";
import { type Cutter, cutRound, type Part } from "./cut-round.ts";
import type { MergeInput } from "./merge-input.ts";
import type { QuotaKeeper } from "./quota-keeper.ts";
import type { RunSet } from "./run-set.ts";

interface PlannedRound {
  readonly parts: readonly Part[];
  readonly outputBytes: number;
}

interface Round {
  readonly parts: readonly Part[];
  readonly output: Block;
  readonly rows: Promise<number>;
}

/**
 * Merges runs in rounds. A round is the next stretch of the merged order, cut from each run's window by
 * binary search; one job turns it into one batch, and several such jobs run at once.
 */
export class Merge {
  readonly #set: RunSet;
  readonly #input: MergeInput;
  readonly #isLast: boolean;
  readonly #keeper: QuotaKeeper | undefined;
  readonly #cutter: Cutter;
  /** What a batch of no rows takes. */
  readonly #emptyBytes: number;
  /** How many windows make a load that is worth a job. */
  readonly #loadWindows: number;
  /** Started, and not delivered yet. */
  readonly #rounds: Round[] = [];
  #running = 0;
  #loading: Promise<void> | undefined;
  #stopped = false;
  /** The last cut fell short for want of windows. So will the next, until a load ends or a short round is taken. */
  #isStarved = false;

  /** The last merge gives the operator's output; any other gives batches of a longer run. */
  constructor(set: RunSet, input: MergeInput, isLast: boolean) {
    this.#set = set;
    this.#input = input;
    this.#isLast = isLast;
    this.#keeper = set.keeper?.begin(isLast) ? set.keeper : undefined;
    const { context, cutTable, keyList, plan, sizes } = set;
    const storages = isLast ? sizes.outputStorages : sizes.runStorages;
    this.#emptyBytes = batchBytesFor(storages, 0);
    this.#cutter = {
      machine: context.scope.machine,
      table: cutTable,
      keyList,
      keepsTiesTogether: plan.estimateCombinedRows !== undefined,
      mostRows: sizes.roundRows,
      rowBytes: fixedRowBytes(storages) + (isLast ? sizes.decodedBytes : 0),
      room: sizes.batchBytes - this.#emptyBytes,
    };
    this.#loadWindows = Math.ceil(sizes.batchBytes / sizes.windowBytes);
  }

  /** Under a quota a round may be left with no rows, and its block must be released all the same. */
  async next(): Promise<Batch | undefined> {
    if (this.#keeper?.isSpent) return undefined;
    this.#workAhead();
    while (this.#rounds.length === 0) {
      if (this.#loading) await this.#loading;
      else if (!(await this.#startNeededWork())) return undefined;
    }
    const rows = await this.#rounds[0].rows;
    const [{ parts, output }] = this.#rounds.splice(0, 1);
    const { outputStorages, runStorages } = this.#set.sizes;
    const whole = { block: output, rows };
    const batch = this.#keeper?.trim(whole, this.#isLast ? outputStorages : runStorages, parts) ?? whole;
    for (const { window, end } of parts) this.#input.useUp(window, end);
    this.#workAhead();
    return batch;
  }

  /** Drops the rounds that were not delivered, whose rows are still in the runs, and releases all. */
  async stop(): Promise<void> {
    this.#stopped = true;
    await Promise.all([this.#loading, ...this.#rounds.map(({ rows }) => rows)]);
    for (const { output } of this.#rounds.splice(0)) output.release();
    this.#input.release();
    if (this.#keeper?.isSpent) this.#input.discardRuns();
  }

  /** Starts whatever is worth a job and has memory to spare. */
  #workAhead(): void {
    if (this.#stopped || this.#keeper?.isSpent) return;
    const { reservation, sizing } = this.#set.context;
    if (!this.#loading && this.#input.loadable >= this.#loadWindows) this.#startLoad();
    while (!this.#isStarved && this.#running < sizing.lanes && this.#rounds.length <= sizing.lanes) {
      const round = this.#planRound({ evenIfStarved: false });
      const output = round && reservation.tryReserve(round.outputBytes);
      if (round && output && this.#tryStartRound(round, output)) continue;
      output?.release();
      return;
    }
  }

  /** With nothing under way, starts a job of any size, from the minimum if need be. False at the end. */
  async #startNeededWork(): Promise<boolean> {
    const round = this.#planRound({ evenIfStarved: this.#input.loadable === 0 });
    if (round) {
      const output = await this.#set.reserve(round.outputBytes, "a batch of its result");
      if (this.#tryStartRound(round, output)) return true;
    } else if (this.#input.loadable > 0) {
      this.#startLoad();
      return true;
    } else if (this.#input.candidates()?.length === 0) {
      return false;
    }
    throw new SpillwayError("INTERNAL", "A merge could not go on.");
  }

  #startLoad(): void {
    const load = async (): Promise<void> => {
      await this.#input.load(Math.min(this.#input.loadable, 2 * this.#loadWindows));
      this.#loading = undefined;
      this.#isStarved = false;
      this.#workAhead();
    };
    this.#loading = this.#set.context.scope.background(load());
  }

  #planRound({ evenIfStarved }: { evenIfStarved: boolean }): PlannedRound | undefined {
    // The table is written to, and once the query has stopped it may be another's memory.
    this.#set.context.scope.signal.throwIfAborted();
    const windows = this.#input.candidates();
    if (windows === undefined || windows.length === 0) return undefined;
    const { parts, bytes, isStarved } = cutRound(this.#cutter, windows);
    this.#isStarved = isStarved && !evenIfStarved;
    if (this.#isStarved) return undefined;
    // A round above the usual size is of one key, which comes out as one row.
    return { parts, outputBytes: this.#emptyBytes + Math.min(bytes, this.#cutter.room) };
  }

  #tryStartRound({ parts }: PlannedRound, output: Block): boolean {
    const { context, plan, sizes, dictionaries } = this.#set;
    const scratch = this.#set.scratch.tryBorrow(sizes.roundScratchBytes);
    if (scratch === undefined) return false;
    for (const { window, end } of parts) window.start = end;
    const run = async (): Promise<number> => {
      this.#running++;
      const rows = await context.scope.run(plan.jobs.mergeRound, {
        spec: plan.spec,
        slices: packSlices(parts),
        scratch: scratch.extent,
        output: output.extent,
        dictionaries: this.#isLast ? dictionaries : undefined,
      });
      this.#running--;
      this.#set.scratch.giveBack(scratch);
      this.#workAhead();
      return rows;
    };
    this.#rounds.push({ parts, output, rows: context.scope.background(run()) });
    return true;
  }
}
