import type { Batch } from "../../columns/batch.ts";
import { type Key, keyListBytes, storeKeyList } from "../../columns/keys.ts";
import { type Selection, type Slice, type StoredDictionary, selectRange } from "../../columns/selection.ts";
import type { Block } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import { spillCorruptError } from "../../spill/spill-space.ts";
import { type SpilledRun, SpillStore, type SpillWriter } from "../../spill/spill-writer.ts";
import { SpareBlocks } from "../batches.ts";
import { type OperatorContext, storeDictionary, takeFromMinimum } from "../operator.ts";
import { QuotaKeeper } from "./quota.ts";
import type { RunSizes } from "./run-sizes.ts";
import type { RunPlan } from "./run-tasks.ts";

// A merge uses runs up from the front as it delivers their rows. So it can stop after any round, and what
// is left of each run is again a run.

export class MemoryRun {
  readonly batches: Batch[];
  /** The rows of the first batch that are used up. */
  skip = 0;

  constructor(batches: Batch[]) {
    this.batches = batches;
  }

  get rows(): number {
    return total(this.batches, ({ rows }) => rows) - this.skip;
  }

  get bytes(): number {
    return total(this.batches, ({ block }) => block.size);
  }

  dropFirstBatch(): void {
    this.batches.shift()?.block.release();
    this.skip = 0;
  }

  discard(): void {
    for (const { block } of this.batches.splice(0)) block.release();
    this.skip = 0;
  }
}

export class DiskRun {
  readonly spilled: SpilledRun;
  /** Where the first batch lies in the file. */
  position: number;
  /** The rows of the first batch that are used up. */
  skip = 0;
  #rowsFromPosition: number;

  constructor(spilled: SpilledRun) {
    this.spilled = spilled;
    this.position = spilled.start;
    this.#rowsFromPosition = spilled.rows;
  }

  get rows(): number {
    return this.#rowsFromPosition - this.skip;
  }

  dropFirstBatch(rows: number, nextPosition: number): void {
    this.position = nextPosition;
    this.skip = 0;
    this.#rowsFromPosition -= rows;
    const atEnd = nextPosition === this.spilled.end;
    if (atEnd ? this.#rowsFromPosition !== 0 : this.#rowsFromPosition <= 0) {
      const problem = `a run does not have the ${this.spilled.rows} rows that were written`;
      throw spillCorruptError(this.spilled.folder, nextPosition, problem);
    }
    if (atEnd) this.discard();
  }

  discard(): void {
    this.#rowsFromPosition = this.skip;
    this.spilled.release();
  }
}

export type Run = MemoryRun | DiskRun;

/** An operator's runs, and what both making and merging them need. */
export class RunSet {
  readonly context: OperatorContext;
  readonly plan: RunPlan;
  readonly sizes: RunSizes;
  readonly store: SpillStore;
  /** The address of the runs' keys, as kernels read them. */
  readonly keyList: number;
  /** For each output column. */
  readonly dictionaries: readonly (StoredDictionary | undefined)[];
  /** For writing and reading spill files. */
  readonly workspaces: SpareBlocks;
  /** Set if the plan has a quota. */
  readonly keeper: QuotaKeeper | undefined;
  /** In the order of the input, which is what keeps a sort stable. */
  runs: Run[] = [];

  constructor(context: OperatorContext, plan: RunPlan, sizes: RunSizes) {
    const { scope, reservation, spillSpace, spilled } = context;
    this.context = context;
    this.plan = plan;
    this.sizes = sizes;
    this.store = new SpillStore(scope, spillSpace, spilled, plan.runSchema);
    if (sizes.stringTableBytes > 0) this.store.stringTable = takeFromMinimum(context, sizes.stringTableBytes);
    this.keyList = this.#storeKeys(plan.keys);
    const { quota } = plan;
    this.keeper =
      quota &&
      new QuotaKeeper(
        context,
        sizes,
        quota,
        this.#storeKeys(quota.groupKeys),
        takeFromMinimum(context, sizes.groupBytes),
      );
    this.dictionaries = plan.outputSchema.map(
      ({ dictionary }) => dictionary && storeDictionary(context, dictionary),
    );
    this.workspaces = new SpareBlocks(reservation, takeFromMinimum(context, sizes.workspaceBytes));
  }

  get memoryRuns(): MemoryRun[] {
    return this.runs.filter((run) => run instanceof MemoryRun);
  }

  get retainedBytes(): number {
    return total(this.memoryRuns, (run) => run.bytes);
  }

  async write(writer: SpillWriter, selection: Selection): Promise<void> {
    // Wider rows may come while this waits.
    const { windowBytes } = this.sizes;
    const workspace = await this.workspaces.borrow();
    await writer
      .write(selection, windowBytes, workspace.extent)
      .finally(() => this.workspaces.giveBack(workspace));
  }

  writeSlice(writer: SpillWriter, slice: Slice): Promise<void> {
    return this.write(writer, selectRange(slice, this.sizes.runStorages));
  }

  /** Releases the working blocks that are not part of the minimum. */
  releaseSpares(): void {
    this.workspaces.shrink();
  }

  /** A block that it cannot do without. The pool cannot shrink one who waits, so the runs go to disk first. */
  async reserve(bytes: number, purpose: string): Promise<Block> {
    const { reservation } = this.context;
    const block = reservation.tryReserve(bytes);
    if (block) return block;
    await this.spillDownTo(0);
    this.releaseSpares();
    return reservation.reserve(bytes, purpose);
  }

  /** Moves runs to disk, the oldest first, until those in memory take no more than `bytes`. */
  async spillDownTo(bytes: number): Promise<void> {
    let retained = this.retainedBytes;
    const queue: MemoryRun[] = [];
    for (const run of this.memoryRuns) {
      if (retained > bytes) queue.push(run);
      retained -= run.bytes;
    }
    const spillQueued = async (): Promise<void> => {
      for (let run = queue.shift(); run; run = queue.shift()) await this.spill(run);
    };
    await Promise.all(Array.from({ length: this.context.sizing.tasks }, spillQueued));
  }

  async spill(run: MemoryRun): Promise<void> {
    const writer = this.store.createWriter();
    while (run.batches.length > 0) {
      const [{ block, rows }] = run.batches;
      await this.writeSlice(writer, { batch: block.address, start: run.skip, end: rows });
      run.dropFirstBatch();
    }
    const spilled = new DiskRun(await writer.finish());
    this.runs[this.runs.indexOf(run)] = spilled;
  }

  #storeKeys(keys: readonly Key[]): number {
    const { address } = takeFromMinimum(this.context, keyListBytes(keys.length));
    storeKeyList(this.context.scope.machine, keys, address);
    return address;
  }
}
