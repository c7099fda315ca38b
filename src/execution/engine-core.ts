// What lies behind an `Engine`: the pool, the spill space, the workers, and perhaps another back end.

import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Access } from "../../io/access.ts";
import type { StoreSettings } from "../../io/store.ts";
import { Pool } from "../../memory/pool.ts";
import { acquireMemory, poolExtent, retireMemory, workersThatFit } from "../../memory/shared-memory.ts";
import { openFooterCache } from "../../operators/scan/parquet/footer.ts";
import type { SourceOpener } from "../../operators/scan/source.ts";
import { importLazily } from "../../runtime/import-lazily.ts";
import { kernelModule, Machine } from "../../runtime/machine.ts";
import { Scheduler } from "../../runtime/scheduler.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { SpillSpace } from "../../spill/spill-space.ts";
import type { PlanContext, QueryNode } from "../logical/context.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import { RULES } from "../optimizer/optimize.ts";
import type { EngineSettings } from "../options/engine-options.ts";
import type { TypedFunction } from "../options/function-options.ts";
import type { WriteOptions } from "../options/write-options.ts";
import { dataSource, fileSource, type Location, type ReadOptions } from "../read/sources.ts";
import { PlanCache } from "./plan-cache.ts";
import type { OperatorStats, Progress, QueryStats } from "./stats.ts";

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

interface Stoppable {
  stop(reason: unknown): Promise<void>;
}

async function workerSource(): Promise<string> {
  return (await importLazily(() => import("../../generated/worker.ts"))).source;
}

/** No job may be running. */
async function dismantle(scheduler: Scheduler): Promise<void> {
  await scheduler.close();
  retireMemory(scheduler.machine.memory);
}

/** Workers are never collected, and keep the memory. The core outlives its `Engine` while a query can reach it. */
const forgotten = new FinalizationRegistry<Scheduler>((scheduler) => void dismantle(scheduler));
/** A query that waits for its caller may be out of everyone's reach, and still have files open. */
const busy = new Set<EngineCore>();

/** What the queries of one engine share. */
export class EngineCore {
  readonly settings: EngineSettings;
  readonly pool: Pool;
  readonly spillSpace: SpillSpace;
  /** Those of `registerFunction`, by their names in lower case. */
  readonly functions = new Map<string, TypedFunction>();
  readonly backEnd: BackEnd | undefined;
  /** Tests leave some out, which must change no result. */
  rules = RULES;
  plans = new PlanCache();
  readonly #executions = new Set<Stoppable>();
  #scheduler: Scheduler | undefined;
  #closed: Promise<void> | undefined;

  constructor(settings: EngineSettings, backEnd?: BackEnd) {
    this.backEnd = backEnd;
    this.settings = settings;
    this.pool = new Pool(poolExtent(settings.memoryLimit));
    this.spillSpace = new SpillSpace(settings.spill);
  }

  get storeSettings(): StoreSettings {
    return { spillSpace: this.spillSpace, s3: this.settings.s3 };
  }

  /** @param access for what SQL names */
  fileSource(locations: Location | readonly Location[], options: ReadOptions, access?: Access): SourceOpener {
    return (
      this.backEnd?.fileSource(locations, options) ??
      fileSource({ ...this.storeSettings, access }, locations, options)
    );
  }

  dataSource(data: unknown, options: ReadOptions): SourceOpener {
    return this.backEnd?.dataSource(data, options) ?? dataSource(this.storeSettings, data, options);
  }

  /** Made for the first query, since the memory cannot be freed on demand. */
  get scheduler(): Scheduler {
    if (this.#closed) throw closedError();
    if (this.#scheduler) return this.#scheduler;
    const { memoryLimit, threads } = this.settings;
    this.#scheduler = new Scheduler(
      new Machine(kernelModule(), acquireMemory(memoryLimit)),
      Math.min(threads, workersThatFit()),
      workerSource,
    );
    openFooterCache(this.#scheduler.machine, memoryLimit);
    forgotten.register(this, this.#scheduler, this);
    return this.#scheduler;
  }

  enter(execution: Stoppable): void {
    this.#executions.add(execution);
    busy.add(this);
  }

  leave(execution: Stoppable): void {
    this.#executions.delete(execution);
    if (this.#executions.size === 0) busy.delete(this);
  }

  close(): Promise<void> {
    this.#closed ??= Promise.resolve().then(() => this.#shutDown());
    return this.#closed;
  }

  async #shutDown(): Promise<void> {
    await Promise.all([...this.#executions].map((execution) => execution.stop(closedError())));
    await this.backEnd?.close();
    if (this.#scheduler === undefined) return;
    forgotten.unregister(this);
    await dismantle(this.#scheduler);
    this.#scheduler = undefined;
  }
}

function closedError(): SpillwayError {
  return new SpillwayError("CLOSED", "The engine was closed. Make a new Engine to run more queries.");
}
