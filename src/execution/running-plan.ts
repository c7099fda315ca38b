import type { Batch } from "../../columns/batch.ts";
import { blockSize, total } from "../../memory/sizes.ts";
import { intoNothing } from "../../operators/discard.ts";
import { takeFromMinimum } from "../../operators/minimum.ts";
import type { Operator, OperatorContext } from "../../operators/operator.ts";
import { Stage } from "../physical/stage.ts";
import { inputProgress } from "./input-progress.ts";
import type { Progress } from "./progress.ts";
import type { QueryStats } from "./stats.ts";

/** The operators of a plan. Nothing runs until the batches that `start` gives are pulled. */
export class RunningPlan {
  readonly root: Stage;
  /** Each before its inputs. */
  readonly #stages: Stage[];
  readonly #dropsRows: boolean;
  #rows = 0;

  constructor(root: Operator, waitForCaller: OperatorContext["waitForCaller"], discards = false) {
    this.#dropsRows = discards && root.produce !== undefined;
    this.#stages = Stage.allOf(
      root,
      waitForCaller,
      this.#dropsRows ? { kind: "sink", workBytes: () => blockSize(0) } : undefined,
    );
    this.root = this.#stages[0];
  }

  /** Those that have reached the query's sink. */
  get rows(): number {
    return this.#dropsRows ? this.root.stats.rows : this.#rows;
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
    const outer = { ...context, work: work.extent };
    if (this.#dropsRows) return await this.root.pushTo(outer, intoNothing(outer));
    for await (const batch of this.root.pull(outer)) {
      context.scope.signal.throwIfAborted();
      this.#rows += batch.rows;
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
