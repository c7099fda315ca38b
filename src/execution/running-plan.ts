import type { Batch } from "../../columns/batch.ts";
import { total } from "../../memory/sizes.ts";
import { takeFromMinimum } from "../../operators/minimum.ts";
import type { Operator, OperatorContext } from "../../operators/operator.ts";
import { Stage } from "../physical/stage.ts";
import { inputProgress } from "./input-progress.ts";
import type { Progress } from "./progress.ts";
import type { QueryStats } from "./stats.ts";

/** The operators of a plan. Nothing runs until the batches that `start` gives are pulled. */
export class RunningPlan {
  readonly root: Stage;
  /** Those that have been handed to the query's sink. */
  rows = 0;
  /** Each before its inputs. */
  readonly #stages: Stage[];

  constructor(root: Operator, waitForCaller: OperatorContext["waitForCaller"]) {
    this.#stages = Stage.allOf(root, waitForCaller);
    this.root = this.#stages[0];
  }

  get progress(): Omit<Progress, "memoryBytes" | "elapsedMs"> {
    const { rows } = this;
    const { isOver, rowsRead, fraction } = inputProgress(this.root);
    const spilledBytes = total(this.#stages, ({ stats }) => stats.spilledBytes);
    const afterReading = rows > 0 ? "writing" : "merging";
    return { phase: isOver ? afterReading : "reading", rowsRead, rows, fraction, spilledBytes };
  }

  /** @param context its reservation has the root's minimum */
  async *start(context: Omit<OperatorContext, "work">): AsyncGenerator<Batch> {
    const work = takeFromMinimum(context, this.root.minimumBytes(context.sizing));
    for await (const batch of this.root.pull({ ...context, work: work.extent })) {
      context.scope.signal.throwIfAborted();
      this.rows += batch.rows;
      yield batch;
    }
  }

  stats(overall: Pick<QueryStats, "elapsedMs" | "peakMemoryBytes">): QueryStats {
    const operators = this.#stages.map((stage) => stage.stats);
    return {
      rows: this.rows,
      ...overall,
      spillCount: total(operators, ({ spillCount }) => spillCount),
      spilledRows: total(operators, ({ spilledRows }) => spilledRows),
      spilledBytes: total(operators, ({ spilledBytes }) => spilledBytes),
      operators,
    };
  }
}
