import type { Location } from "../read/sources.ts";
// The second back end of the logical plan. The plan is simplified by some of the optimizer's rules, written as Spark SQL,
// and run on the cluster. What is left for this process is a plan that reads the result, so every way to take rows works.

import type { SourceOpener } from "../../operators/scan/source.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { BackEnd } from "../execution/back-end.ts";
import { EngineCore } from "../execution/engine-core.ts";
import type { Progress } from "../execution/progress.ts";
import type { OperatorStats, QueryStats } from "../execution/stats.ts";
import type { PlanContext } from "../logical/context.ts";
import { recurse } from "../logical/recursion.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import { optimize } from "../optimizer/optimize.ts";
import type { Rule } from "../optimizer/rule.ts";
import { decorrelate } from "../optimizer/rules/decorrelate.ts";
import { dropUnseenSorts } from "../optimizer/rules/drop-unseen-sorts.ts";
import { expandComparisons } from "../optimizer/rules/expand-comparisons.ts";
import { expandGroupingSets } from "../optimizer/rules/expand-grouping-sets.ts";
import { flattenUnions } from "../optimizer/rules/flatten-unions.ts";
import { foldExpressions } from "../optimizer/rules/fold-expressions.ts";
import { inlineSubplans } from "../optimizer/rules/inline-subplans.ts";
import { mergeComputes } from "../optimizer/rules/merge-computes.ts";
import { mergeWindows } from "../optimizer/rules/merge-windows.ts";
import { narrowSubplans } from "../optimizer/rules/narrow-subplans.ts";
import { numberDraws } from "../optimizer/rules/number-draws.ts";
import { regroupAggregates } from "../optimizer/rules/order-aggregates.ts";
import { orderJoins } from "../optimizer/rules/order-joins.ts";
import { pruneColumns } from "../optimizer/rules/prune-columns.ts";
import { pushFilters } from "../optimizer/rules/push-filters.ts";
import { pushLimits } from "../optimizer/rules/push-limits.ts";
import { shareExpressions } from "../optimizer/rules/share-expressions.ts";
import { gatherStatistics } from "../optimizer/statistics.ts";
import type { EngineOptions } from "../options/engine-options.ts";
import { engineSettings } from "../options/engine-options.ts";
import type { ReadOptions } from "../read/sources.ts";
import type { SparkRelation } from "./client/protocol.ts";
import { Session } from "./client/session.ts";
import { operatorsOf, progressOf } from "./client/work.ts";
import { cannotMatch } from "./refusal.ts";
import { resultPlan } from "./result.ts";
import { clusterFiles, localData } from "./sources.ts";
import { translate } from "./translate.ts";

/** For the engine in this process, which only converts what is sent and received. */
export const CLIENT_OPTIONS: EngineOptions = { memoryLimit: "64MiB", threads: 0 };

/** Those that take away what Spark lacks, or that Spark could not apply without our knowledge of what may fail. */
const RULES: readonly Rule[] = [
  inlineSubplans,
  flattenUnions,
  pruneColumns,
  foldExpressions,
  expandGroupingSets,
  numberDraws,
  decorrelate,
  expandComparisons,
  shareExpressions,
  regroupAggregates,
  mergeComputes,
  pushFilters,
  pruneColumns,
  inlineSubplans,
  shareExpressions,
  narrowSubplans,
  pushFilters,
  pushLimits,
  dropUnseenSorts,
  mergeWindows,
  orderJoins,
  mergeComputes,
  foldExpressions,
  shareExpressions,
  pruneColumns,
];

export class SparkBackEnd implements BackEnd {
  readonly #session: Session;
  /** Reads the caller's own data. */
  readonly #local = new EngineCore(engineSettings(CLIENT_OPTIONS));
  /** By attempt, what is to be sent. */
  readonly #planned = new WeakMap<TaskScope, SparkRelation>();

  constructor(address: string) {
    this.#session = new Session(address);
  }

  fileSource(locations: Location | readonly Location[], options: ReadOptions): SourceOpener {
    return clusterFiles(this.#session, locations, options);
  }

  dataSource(data: unknown, options: ReadOptions): SourceOpener {
    return localData(this.#local, data, options);
  }

  async plan(bound: LogicalPlan, context: PlanContext): Promise<LogicalPlan> {
    const { sources, pace, scope } = context;
    const plan = await optimize(bound, await gatherStatistics(bound, sources, pace), pace, RULES);
    const relation = await recurse(translate(plan, sources), pace);
    this.#planned.set(scope, relation);
    return resultPlan(context, [...plan.main.outputs.values()], (signal) =>
      this.#session.execute({ root: relation }, signal),
    );
  }

  explain(scope: TaskScope): Promise<string> {
    return this.#session.explain(this.#planned.get(scope) as SparkRelation, scope.signal);
  }

  progress({ signal }: TaskScope): Partial<Progress> {
    const operation = this.#session.operationOf(signal);
    return operation ? progressOf(operation) : {};
  }

  operators({ signal }: TaskScope, depth: number): OperatorStats[] {
    const operation = this.#session.operationOf(signal);
    return operation ? operatorsOf(operation, depth) : [];
  }

  async write(): Promise<QueryStats> {
    throw cannotMatch("a write to a path");
  }

  async close(): Promise<void> {
    await Promise.all([this.#local.close(), this.#session.close()]);
  }
}
