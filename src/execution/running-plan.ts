import type { Batch } from "../../columns/batch.ts";
import { total } from "../../memory/sizes.ts";
import { takeFromMinimum } from "../../operators/minimum.ts";
import type { Operator, OperatorContext } from "../../operators/operator.ts";
import type { Rows, Sink } from "../../operators/output/sink.ts";
import type { Target } from "../../runtime/pipeline.ts";
import type { SpillCounters } from "../../spill/spill-space.ts";
import { Stage } from "../physical/stage.ts";
import { inputProgress } from "./input-progress.ts";
import type { Progress } from "./progress.ts";
import type { QueryStats } from "./stats.ts";

/** The operators of a plan. Nothing runs until the rows that `start` gives are taken. */
export class RunningPlan {
  readonly root: Stage;
  /** The sink is not among the operators. */
  readonly spilledBySink: SpillCounters = { spillCount: 0, spilledRows: 0, spilledBytes: 0 };
  /** Each before its inputs. */
  readonly #stages: Stage[];
  readonly #isPushed: boolean;
  #rows = 0;

  /** @param workBytes what a task works in for the sink, if the rows are pushed to that */
  constructor(
    root: Operator,
    waitForCaller: OperatorContext["waitForCaller"],
    workBytes?: Sink["taskBytes"],
  ) {
    this.#isPushed = workBytes !== undefined;
    this.#stages = Stage.allOf(root, waitForCaller, workBytes && { kind: "sink", workBytes });
    this.root = this.#stages[0];
  }

  /** Those that have reached the query's sink. */
  get rows(): number {
    return this.#isPushed ? this.root.stats.rows : this.#rows;
  }

  get progress(): Omit<Progress, "memoryBytes" | "elapsedMs"> {
    const { rows } = this;
    const { isOver, rowsRead, fraction } = inputProgress(this.root);
    const spilledBytes =
      total(this.#stages, ({ stats }) => stats.spilledBytes) + this.spilledBySink.spilledBytes;
    const afterReading = rows > 0 ? "writing" : "merging";
    return { phase: isOver ? afterReading : "reading", rowsRead, rows, fraction, spilledBytes };
  }

  /** @param context its reservation has the root's minimum */
  start(context: Omit<OperatorContext, "work">): AsyncGenerator<Batch> & Rows {
    const work = takeFromMinimum(context, this.root.minimumBytes(context.sizing));
    const outer = { ...context, work: work.extent };
    const pushTo = this.#isPushed ? (target: Target) => this.root.pushTo(outer, target) : undefined;
    return Object.assign(this.#pull(outer), { pushTo });
  }

  async *#pull(context: OperatorContext): AsyncGenerator<Batch> {
    for await (const batch of this.root.pull(context)) {
      context.scope.signal.throwIfAborted();
      this.#rows += batch.rows;
      yield batch;
    }
  }

  stats(overall: Pick<QueryStats, "elapsedMs" | "peakMemoryBytes" | "badRows">): QueryStats {
    const operators = this.#stages.map((stage) => stage.stats);
    const spills = [...operators, this.spilledBySink];
    return {
      rows: this.rows,
      ...overall,
      spillCount: total(spills, ({ spillCount }) => spillCount),
      spilledRows: total(spills, ({ spilledRows }) => spilledRows),
      spilledBytes: total(spills, ({ spilledBytes }) => spilledBytes),
      operators,
    };
  }
}
