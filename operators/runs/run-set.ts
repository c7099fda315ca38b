// One operator's runs, and their way to the disk. Its minimum is only what spilling takes: a merge works in the
// memory that the input has left.

import { type Key, keyListBytes, storeKeyList } from "../../columns/keys.ts";
import { type Selection, type Slice, type StoredDictionary, selectRange } from "../../columns/selection.ts";
import type { Block } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import { SpillStore, type SpillWriter } from "../../spill/spill-writer.ts";
import { type OperatorContext, SpareBlocks, storeDictionary, takeFromMinimum } from "../operator.ts";
import { QuotaKeeper } from "./quota.ts";
import type { RunSizes } from "./run-sizes.ts";
import { DiskRun, MemoryRun, type Run, type RunPlan } from "./runs.ts";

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
