// The second back end of the logical plan. The plan is simplified by some of the optimizer's rules, written as Spark
// SQL, and run on the cluster. What is left for this process is a plan that reads the result, so every way to take rows
// works.

import type { SourceOpener } from "../../operators/scan/source.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { type BackEnd, EngineCore } from "../execution/engine-core.ts";
import { settleFiles } from "../execution/planner.ts";
import { QueryRun } from "../execution/query-run.ts";
import type { OperatorStats, Progress, QueryStats } from "../execution/stats.ts";
import type { PlanContext, QueryNode } from "../logical/context.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import type { OpenSource } from "../logical/source-history.ts";
import { recurse } from "../logical/walk.ts";
import { gatherStatistics, optimize } from "../optimizer/optimize.ts";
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
import { type EngineOptions, engineSettings } from "../options/engine-options.ts";
import type { WriteOptions } from "../options/write-options.ts";
import type { Location, ReadOptions } from "../read/sources.ts";
import { operatorsOf, progressOf } from "./client/operation.ts";
import type { SparkRelation } from "./client/protocol.ts";
import { Session } from "./client/session.ts";
import { Cluster } from "./read/cluster.ts";
import { clusterFiles } from "./read/files.ts";
import { localData } from "./read/local-data.ts";
import { resultPlan } from "./result.ts";
import { fillSources } from "./sources.ts";
import { translate } from "./translate.ts";
import { targetOf, writeFolder } from "./write/write-folder.ts";

/** For the engine in this process, which only converts what is sent and received. One of Spark's batches may have 128 MiB. */
export const CLIENT_OPTIONS: EngineOptions = { memoryLimit: "512MiB", threads: 0 };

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

interface Planned {
  readonly relation: SparkRelation;
  readonly sources: readonly OpenSource[];
}

export class SparkBackEnd implements BackEnd {
  readonly #session: Session;
  readonly #cluster: Cluster;
  /** By attempt, what is to be sent. */
  readonly #planned = new WeakMap<TaskScope, Planned>();

  constructor(address: string) {
    this.#session = new Session(address);
    this.#cluster = new Cluster(this.#session, new EngineCore(engineSettings(CLIENT_OPTIONS)));
  }

  fileSource(locations: Location | readonly Location[], options: ReadOptions): SourceOpener {
    return clusterFiles(this.#cluster, locations, options);
  }

  dataSource(data: unknown, options: ReadOptions): SourceOpener {
    return localData(this.#cluster.local, data, options);
  }

  async plan(bound: LogicalPlan, context: PlanContext): Promise<LogicalPlan> {
    const { sources, pace, scope } = context;
    const plan = await optimize(bound, await gatherStatistics(bound, sources, pace), pace, RULES);
    await settleFiles(plan, context);
    const relation = await recurse(translate(plan, sources), pace);
    // The plan that reads the result adds a source of its own.
    const planned = { relation, sources: [...sources] };
    const session = this.#session;
    this.#planned.set(scope, planned);
    return resultPlan(context, [...plan.main.outputs.values()], async function* (signal) {
      await fillSources(planned.sources, signal);
      yield* session.execute({ root: relation }, signal);
    });
  }

  async explain(scope: TaskScope): Promise<string> {
    const { relation, sources } = this.#planned.get(scope) as Planned;
    await fillSources(
      sources.filter(({ opener }) => !opener.oneShot),
      scope.signal,
    );
    return this.#session.explain(relation, scope.signal);
  }

  progress({ signal }: TaskScope): Partial<Progress> {
    const operation = this.#session.operationOf(signal);
    return operation ? progressOf(operation) : {};
  }

  operators({ signal }: TaskScope, depth: number): OperatorStats[] {
    const operation = this.#session.operationOf(signal);
    return operation ? operatorsOf(operation, depth) : [];
  }

  write(core: EngineCore, node: QueryNode, location: string, options: WriteOptions): Promise<QueryStats> {
    const target = targetOf(location, options);
    const run = new QueryRun(core, node, options);
    return run.complete("whole", async (execution, { root }) => {
      const { scope } = execution;
      const { relation, sources } = this.#planned.get(scope) as Planned;
      const send = () => fillSources(sources, scope.signal);
      const rows = await writeFolder(this.#cluster, scope, target, { relation, schema: root.schema, send });
      const elapsedMs = performance.now() - run.startedAt;
      const figures = { rows, elapsedMs, peakMemoryBytes: 0, spillCount: 0, spilledRows: 0, spilledBytes: 0 };
      return {
        ...figures,
        badRows: 0,
        operators: [{ ...figures, name: "Write", detail: "on Spark", depth: 0 }],
      };
    });
  }

  async close(): Promise<void> {
    await Promise.all([this.#cluster.local.close(), this.#session.close()]);
  }
}
