import type { Block } from "../../memory/block.ts";
import type { Extent } from "../../memory/free-list.ts";
import { total } from "../../memory/sizes.ts";
import { type Target, targetBytes } from "../../runtime/pipeline.ts";
import type { SpillWriter } from "../../spill/spill-writer.ts";
import type { Exclusively } from "../exclusive-steps.ts";
import { Merge } from "./merge.ts";
import { storing } from "./pass-sink.ts";
import { planMerge } from "./plan-merge.ts";
import { DiskRun, type Run } from "./run.ts";
import type { RunSet } from "./run-set.ts";
import { PASS_SINK_BYTES } from "./run-sizes.ts";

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
