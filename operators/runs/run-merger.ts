import type { Batch } from "../../columns/batch.ts";
import { total } from "../../memory/sizes.ts";
import type { SpillWriter } from "../../spill/spill-writer.ts";
import { Merge } from "./merge.ts";
import { MergeInput } from "./merge-input.ts";
import { planMerge } from "./plan-merge.ts";
import { DiskRun, type Run } from "./run.ts";
import type { RunSet } from "./run-set.ts";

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

/** Merges a set's runs into the output, a round at a time, in as many passes as the memory demands. */
export class RunMerger {
  readonly #set: RunSet;
  #merge: Merge | undefined;
  /** Unset in the last merge. It outlives a suspension, so that being shrunk often cannot stall it. */
  #pass: Pass | undefined;

  constructor(set: RunSet) {
    this.#set = set;
  }

  get isDone(): boolean {
    return this.#set.runs.length === 0 && this.#pass === undefined;
  }

  /** Gives a batch of output, or does a round of a pass that brings the last merge nearer. */
  async step(): Promise<Batch | undefined> {
    this.#merge ??= await this.#open();
    const batch = await this.#merge.next();
    if (batch === undefined) {
      await this.suspend();
      await this.#endPass();
    } else if (batch.rows === 0) {
      batch.block.release();
    } else if (this.#pass) {
      await this.#set.writeBatch(this.#pass.writer, batch);
      batch.block.release();
    } else {
      return batch;
    }
    return undefined;
  }

  /** Does whole passes until there are no more than `count` runs, which must be more than one merge can take. */
  async shorten(count: number): Promise<void> {
    while (this.#pass || this.#set.runs.length > count) await this.step();
  }

  /** Gives back the merge's memory. The next step goes on from here with whatever memory there is then. */
  async suspend(): Promise<void> {
    const set = this.#set;
    await this.#merge?.stop();
    this.#merge = undefined;
    const left = set.runs.filter((run) => run.rows > 0);
    if (this.#pass) this.#pass.count -= set.runs.length - left.length;
    set.runs = left;
    set.releaseSpares();
  }

  async #open(): Promise<Merge> {
    const set = this.#set;
    const { fanIn, buffers } = await planMerge(set);
    if (this.#pass && this.#pass.count > fanIn) await this.#endPass();
    if (this.#pass === undefined && set.runs.length > fanIn) {
      // As few as leave one last pass.
      const count = Math.min(fanIn, set.runs.length - fanIn + 1);
      this.#pass = { start: shortestNeighbours(set.runs, count), count, writer: set.store.createWriter() };
    }
    const { start, count } = this.#pass ?? { start: 0, count: set.runs.length };
    const input = new MergeInput(set, set.runs.slice(start, start + count), buffers);
    return new Merge(set, input, this.#pass === undefined);
  }

  /** What a pass has merged comes before all that is left of its runs, so it may end at any round. */
  async #endPass(): Promise<void> {
    if (this.#pass === undefined) return;
    const { start, writer } = this.#pass;
    this.#set.runs.splice(start, 0, new DiskRun(await writer.finish()));
    this.#pass = undefined;
  }
}
