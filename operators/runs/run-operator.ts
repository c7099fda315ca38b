import type { Batch } from "../../columns/batch.ts";
import { withoutCodes } from "../../columns/types.ts";
import { type Exclusively, exclusiveSteps } from "../exclusive-steps.ts";
import type { Operator } from "../operator.ts";
import { combineMemoryRuns, combiningPays } from "./combine-runs.ts";
import { RunBuilder } from "./run-builder.ts";
import { RunMerger } from "./run-merger.ts";
import type { RunPlan } from "./run-plan.ts";
import { RunSet } from "./run-set.ts";
import { RunSizes } from "./run-sizes.ts";

/** The list of runs is outside the pool, so at this length some are merged while input still comes. */
const MOST_RUNS = 4096;

/** The life of an operator on runs: make them, merge them down to one pass, and deliver that pass. */
class RunProcess {
  readonly #set: RunSet;
  readonly #builder: RunBuilder;
  readonly #merger: RunMerger;
  readonly #exclusively: Exclusively;

  constructor(set: RunSet) {
    this.#set = set;
    this.#builder = new RunBuilder(set);
    this.#merger = new RunMerger(set);
    this.#exclusively = exclusiveSteps(set.context.scope);
  }

  async *run(input: AsyncIterable<Batch>): AsyncGenerator<Batch> {
    const { reservation } = this.#set.context;
    reservation.onShrink = () => this.#exclusively(() => this.#shrink());
    for await (const batch of input) {
      reservation.wantsShare = true;
      await this.#exclusively(() => this.#add(batch));
    }
    await this.#exclusively(async () => {
      await this.#builder.flush("all");
      this.#set.releaseSpares();
    });
    try {
      while (!this.#merger.isDone) {
        const batch = await this.#exclusively(() => this.#merger.step());
        if (batch) yield batch;
      }
    } finally {
      // A limit may have stopped it early, and the operators after that want the memory.
      await this.#exclusively(() => this.#end());
    }
  }

  async #end(): Promise<void> {
    const { context, scratch, workspaces, keeper } = this.#set;
    context.reservation.wantsShare = false;
    context.reservation.onShrink = undefined;
    await this.#merger.suspend();
    for (const run of this.#set.runs.splice(0)) run.discard();
    scratch.release();
    workspaces.release();
    keeper?.release();
  }

  async #shrink(): Promise<void> {
    await this.#merger.suspend();
    await this.#builder.shrink();
  }

  async #add(batch: Batch): Promise<void> {
    const set = this.#set;
    const closedChunk = await this.#builder.add(batch);
    await set.keeper?.fitKeys(() => this.#builder.shrink());
    if (!closedChunk) return;
    if (combiningPays(set, this.#builder.retainableBytes)) {
      await this.#builder.settle();
      await combineMemoryRuns(set);
    }
    await set.spillDownTo(Math.max(this.#builder.retainableBytes, 0));
    if (set.runs.length < MOST_RUNS) return;
    await this.#builder.shrink();
    while (set.runs.length >= MOST_RUNS) await this.#merger.step();
  }
}

/** An operator that takes all of its input before it gives any output, and spills what does not fit. */
export function runOperator<Spec>(
  name: string,
  detail: string,
  input: Operator,
  plan: RunPlan<Spec>,
): Operator {
  return {
    name,
    detail,
    schema: withoutCodes(plan.outputSchema),
    inputs: [input],
    minimumBytes: (sizing) => new RunSizes(input.schema, plan, sizing).minimumBytes,
    run(context, [batches]) {
      const set = new RunSet(context, plan, new RunSizes(input.schema, plan, context.sizing));
      return new RunProcess(set).run(batches);
    },
  };
}
