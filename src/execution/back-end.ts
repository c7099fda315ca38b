import type { SourceOpener } from "../../operators/scan/source.ts";
import type { PlanContext } from "../logical/context.ts";
import type { QueryNode } from "../logical/query-node.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import type { Location, ReadOptions } from "../read/sources.ts";
import type { WriteOptions } from "../write/destinations.ts";
import type { EngineCore } from "./engine-core.ts";
import type { QueryRun } from "./query-run.ts";
import type { QueryStats } from "./stats.ts";

/** Runs logical plans somewhere else. The engine still binds them, and hands their rows to the caller. */
export interface BackEnd {
  fileSource(locations: Location | readonly Location[], options: ReadOptions): SourceOpener;
  dataSource(data: unknown, options: ReadOptions): SourceOpener;
  /** Gives the plan that is left for this process: one that reads the result. */
  plan(bound: LogicalPlan, context: PlanContext): Promise<LogicalPlan>;
  explain(run: QueryRun): Promise<string>;
  write(core: EngineCore, node: QueryNode, location: string, options: WriteOptions): Promise<QueryStats>;
  /** No query is running any more. */
  close(): Promise<void>;
}
