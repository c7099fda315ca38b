import type { SourceOpener } from "../../operators/scan/source.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import type { PlanContext } from "../logical/context.ts";
import type { QueryNode } from "../logical/query-node.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import type { Location, ReadOptions } from "../read/sources.ts";
import type { WriteOptions } from "../write/destinations.ts";
import type { EngineCore } from "./engine-core.ts";
import type { Progress } from "./progress.ts";
import type { OperatorStats, QueryStats } from "./stats.ts";

/** Runs logical plans somewhere else. The engine still binds them, and hands their rows to the caller. */
export interface BackEnd {
  fileSource(locations: Location | readonly Location[], options: ReadOptions): SourceOpener;
  dataSource(data: unknown, options: ReadOptions): SourceOpener;
  /** Gives the plan that is left for this process: one that reads the result. */
  plan(bound: LogicalPlan, context: PlanContext): Promise<LogicalPlan>;
  /** Of the attempt that this scope belongs to, once it is planned. */
  explain(scope: TaskScope): Promise<string>;
  progress(scope: TaskScope): Partial<Progress>;
  /** @param depth that of the first */
  operators(scope: TaskScope, depth: number): OperatorStats[];
  write(core: EngineCore, node: QueryNode, location: string, options: WriteOptions): Promise<QueryStats>;
  /** No query is running any more. */
  close(): Promise<void>;
}
