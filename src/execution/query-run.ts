// A query from its start to its end, through as many attempts as that takes.

import { cellWidth } from "../../columns/batch.ts";
import { stringBytes } from "../../columns/gather.ts";
import { selectRange } from "../../columns/selection.ts";
import { timestampUnitsIn } from "../../columns/type-tree.ts";
import { MAX_COLUMNS, type Schema, storagesOf } from "../../columns/types.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import { loadColumn } from "../../functions/evaluate/evaluator.ts";
import { readValue } from "../../functions/evaluate/program.ts";
import type { Value } from "../../functions/expression.ts";
import { FamilyWanted } from "../../functions/families.ts";
import type { Vector } from "../../functions/operation.ts";
import { formOf } from "../../functions/types/exact-types.ts";
import { blockSize, KiB, MiB } from "../../memory/sizes.ts";
import { type OperatorContext, takeFromMinimum } from "../../operators/operator.ts";
import { discardSink, type ResultRows, type ResultSink } from "../../operators/output/sink.ts";
import { TooManyGroups } from "../../operators/runs/runs.ts";
import { closeOneShot } from "../../operators/scan/caller/input.ts";
import { ONLY_INSPECTED } from "../../operators/scan/source.ts";
import { Attempts, type TaskScope } from "../../runtime/task-scope.ts";
import { WorkerGone } from "../../runtime/workers.ts";
import {
  FirstPasses,
  type FirstPassResult,
  type Inspector,
  madeOfItself,
  mayBePeek,
  PlanContext,
  type QueryNode,
} from "../logical/context.ts";
import type { LogicalPlan } from "../logical/relation.ts";
import { SourceHistories } from "../logical/source-history.ts";
import { fallibleCallsOf, preorder } from "../logical/walk.ts";
import type { RunOptions } from "../options/run-options.ts";
import type { PhysicalPlan } from "../physical/lowering.ts";
import type { EngineCore } from "./engine-core.ts";
import { Execution } from "./execution.ts";
import { installFamilies, loadFamily } from "./families.ts";
import type { PlanCache } from "./plan-cache.ts";
import { type AttemptPlan, OtherFilesChosen, planQuery } from "./planner.ts";
import { ProvisionalTypes, type Purpose, TypeHistory } from "./provisional-types.ts";
import { explainStats, ProgressReporter, type QueryStats } from "./stats.ts";

/** Whether the query makes timestamps in nanoseconds that may lie beyond their range, the years 1677 to 2262. */
function mayOverflowNanoseconds(plan: LogicalPlan): boolean {
  return fallibleCallsOf(plan).some(({ type }) => timestampUnitsIn(type).includes("ns"));
}

/** A query can fail before it has opened all its sources, and the caller counts on their `return()` even so. */
async function closeOneShots(root: QueryNode): Promise<void> {
  // A set, since the parts of a plan may be shared.
  const nodes = new Set([root]);
  for (const node of nodes) for (const input of (await node.namedTables?.()) ?? node.inputs) nodes.add(input);
  const sources = [...nodes].flatMap((node) => node.source?.oneShot ?? []);
  await Promise.all(sources.map(closeOneShot));
}

/** The result streams of queries, and their iterators. */
export const results = new WeakSet<object>();

/** Each attempt widens a type, so only an input that keeps changing gets this far. */
const MOST_ATTEMPTS_PER_SOURCE = 16;

export async function drain(execution: Execution, plan: PhysicalPlan, sink: ResultSink): Promise<QueryStats> {
  const { batches, contexts, stats } = await execution.start(plan, sink);
  await execution
    .unlessStopped(sink.consume(contexts[contexts.length - 1], batches))
    .catch((error: unknown) => execution.scope.lastStep ?? Promise.reject(error));
  return stats();
}

function onlyInspects(purpose: Purpose): boolean {
  return purpose === "plan" || purpose === "schema";
}

/** The caller would see a function of theirs called twice for one row. */
function callsCaller({ root }: PhysicalPlan): boolean {
  return preorder(root, ({ inputs }) => inputs).some(({ name }) => name === "Map");
}

/** One try at planning a query and running it. */
interface Attempt {
  readonly purpose: Purpose;
  readonly execution: Execution;
  readonly context: PlanContext;
  readonly types: ProvisionalTypes;
  /** Its rows go to the caller as they come. */
  showsRows: boolean;
}

/** One run of a query. It takes more than one execution for a first pass, when an input contradicts its sample, or if it gives way. */
export class QueryRun {
  readonly core: EngineCore;
  readonly node: QueryNode;
  readonly signal: AbortSignal | undefined;
  readonly startedAt = performance.now();
  readonly progress: ProgressReporter;
  readonly attempts = new Attempts();
  wantsWholePool = false;
  readonly #histories = new SourceHistories();
  readonly #firstPasses = new FirstPasses();
  readonly #now = new Date();
  readonly #functions: EngineCore["functions"];
  readonly #plans: PlanCache;
  readonly #typeHistory = new TypeHistory();
  /** What runs of their own have found out about the queries that this one inspects. */
  readonly #inspections = new Map<object, Promise<unknown>>();
  /** The keys of the inspections that this run is a part of. */
  readonly #within: readonly object[];
  /** Counts only the attempts that an input could cause without end. */
  #attemptNumber = 1;

  constructor(
    core: EngineCore,
    node: QueryNode,
    { signal, onProgress }: RunOptions,
    outer?: { readonly run: QueryRun; readonly key: object },
  ) {
    this.#within = outer ? [...outer.run.#within, outer.key] : [];
    this.core = core;
    this.#functions = outer ? outer.run.#functions : new Map(core.functions);
    this.#plans = outer ? outer.run.#plans : core.plans;
    this.node = node;
    this.signal = signal;
    this.progress = outer?.run.progress ?? new ProgressReporter(onProgress);
  }

  /**
   * Plans the query and calls `work`, again from the start whenever a scan asks for that. `work` must show
   * the caller nothing before it resolves. Stopping the execution that it succeeded in is the caller's job.
   */
  async begin<Result>(
    purpose: Purpose,
    work: (execution: Execution, plan: PhysicalPlan) => Promise<Result>,
  ): Promise<{ execution: Execution; result: Result }> {
    try {
      const begun = await this.#attempt(purpose, work);
      begun.execution.isLastAttempt = true;
      // An abort may have come first.
      if (begun.execution.scope.signal.aborted) await begun.execution.stop().then(() => this.attempts.end());
      return begun;
    } catch (error) {
      await this.attempts.end();
      if (!onlyInspects(purpose)) await closeOneShots(this.node);
      throw error;
    }
  }

  /** Mostly the first attempt plans the query and does the work. Any other outcome leaves what the next one needs. */
  async #attempt<Result>(
    purpose: Purpose,
    work: (execution: Execution, plan: PhysicalPlan) => Promise<Result>,
  ): Promise<{ execution: Execution; result: Result }> {
    for (;;) {
      const attempt = this.#newAttempt(purpose);
      const { execution } = attempt;
      try {
        const plan = await this.#plan(attempt);
        if (plan && !plan.firstPass && !plan.confirmsTypes) {
          this.#prepareForWork(attempt, plan);
          return { execution, result: await work(execution, plan) };
        }
        if (plan) await this.#runPass(attempt, plan);
        await execution.stop(ONLY_INSPECTED);
        // A query may have any number of first passes.
        if (!plan?.firstPass) this.#attemptNumber++;
      } catch (error) {
        await this.#recover(attempt, error);
      }
    }
  }

  #newAttempt(purpose: Purpose): Attempt {
    const execution = new Execution(this);
    this.progress.watch(execution);
    if (!onlyInspects(purpose) && !mayBePeek(this.node)) execution.expectToReadAll();
    const context = new PlanContext(
      execution.scope,
      this.#histories,
      this.#firstPasses,
      this.#now,
      this.#functions,
      this.#inspector(execution.scope, purpose),
    );
    const types = new ProvisionalTypes(this.#typeHistory, context, purpose);
    return { purpose, execution, context, types, showsRows: false };
  }

  /** Unset if the plan has made a source change the unit of its timestamps. */
  async #plan({ execution, context, types }: Attempt): Promise<AttemptPlan | undefined> {
    const plan = await execution.unlessStopped(planQuery(context, this.node, this.core, types, this.#plans));
    if (this.#attemptNumber === 1) this.progress.report();
    if (plan.logical && this.#widensRange(plan.logical)) return undefined;
    installFamilies(execution.scope);
    return plan;
  }

  /** Tells the execution whether it may wait for the caller, and whether it could start again. */
  #prepareForWork(attempt: Attempt, plan: PhysicalPlan): void {
    const { purpose, execution, context } = attempt;
    const showsRows = purpose === "stream";
    attempt.showsRows = showsRows;
    execution.mayStall =
      showsRows || callsCaller(plan) || context.sources.some(({ opener }) => !opener.isFiles);
    execution.isFedByQuery = context.oneShots.some((data) => results.has(data));
    const isRepeatable = !context.hasOneShot && !callsCaller(plan);
    if (isRepeatable && !this.wantsWholePool) execution.restart = { showsRows };
  }

  /** Runs a plan that only finds a pivot's values, or confirms types. */
  async #runPass({ execution, context }: Attempt, plan: AttemptPlan): Promise<void> {
    this.progress.isInferring = true;
    if (!context.hasOneShot && !this.wantsWholePool) execution.restart = { showsRows: false };
    if (plan.firstPass) {
      const sink = new FirstPassSink(plan.root.schema);
      await drain(execution, plan, sink);
      plan.firstPass.keep(sink.result);
    } else await drain(execution, plan, discardSink);
  }

  /** Stops an attempt that has failed, and throws its error unless another may fare better. */
  async #recover({ purpose, execution, types, showsRows }: Attempt, error: unknown): Promise<void> {
    if (error instanceof FamilyWanted || error instanceof OtherFilesChosen) {
      await execution.stop(ONLY_INSPECTED);
      if (error instanceof FamilyWanted) await loadFamily(error.family);
      return;
    }
    // A stream that has rows already would get them twice.
    const mayRetry =
      !this.progress.hasFailed &&
      !(showsRows && execution.hasGivenRows) &&
      this.#attemptNumber < MOST_ATTEMPTS_PER_SOURCE * this.#histories.all.length;
    const retries =
      mayRetry &&
      ((error instanceof WorkerGone && execution.canStartAgain) ||
        this.#gaveWay(execution, error) ||
        types.learnFrom(error));
    await execution.stop(retries || onlyInspects(purpose) ? ONLY_INSPECTED : undefined);
    if (!retries) throw error;
    this.#attemptNumber++;
  }

  /** As `begin`, for work that is the whole of the run. */
  async complete<Result>(
    purpose: Purpose,
    work: (execution: Execution, plan: PhysicalPlan) => Promise<Result>,
  ): Promise<Result> {
    const { execution, result } = await this.begin(purpose, work);
    await this.finish(execution);
    return result;
  }

  /** Stops the execution that has done the whole of the run. */
  async finish(execution: Execution, reason?: typeof ONLY_INSPECTED): Promise<void> {
    try {
      this.progress.finish();
    } finally {
      await execution.stop(reason);
    }
  }

  #inspector(scope: TaskScope, outerPurpose: Purpose): Inspector {
    const inspect = async <Result>(
      key: object,
      node: QueryNode,
      purpose: Purpose,
      work: (execution: Execution, plan: PhysicalPlan) => Promise<Result>,
    ): Promise<Result> => {
      if (this.#within.includes(key)) throw madeOfItself();
      const runAlone = async (): Promise<Result> => {
        const run = new QueryRun(this.core, node, { signal: scope.signal }, { run: this, key });
        const { execution, result } = await run.begin(purpose, work);
        await execution.stop(onlyInspects(purpose) ? ONLY_INSPECTED : undefined);
        return result;
      };
      if (!this.#inspections.has(key)) this.#inspections.set(key, scope.track(runAlone));
      return this.#inspections.get(key) as Promise<Result>;
    };
    return {
      schema: (key, node) => inspect(key, node, "schema", async (_, { root }) => root.schema),
      explain: (key, node, analyzes) =>
        analyzes && !onlyInspects(outerPurpose)
          ? inspect(key, node, "whole", (execution, plan) =>
              drain(execution, plan, discardSink).then(explainStats),
            )
          : inspect(key, node, "plan", (execution, plan) => execution.explain(plan)),
    };
  }

  /** Decided before any row is read, since a stream could not start again once a value had overflowed. */
  #widensRange(plan: LogicalPlan): boolean {
    const choices = this.#histories.all.flatMap(({ memo }) => memo.preferMicroseconds ?? []);
    if (choices.length === 0 || !mayOverflowNanoseconds(plan)) return false;
    return choices.map((prefer) => prefer()).includes(true);
  }

  /** Queries with very large values can each hold what another waits for. One then starts again, alone. */
  #gaveWay({ wasCrowdedOut, canStartAgain }: Execution, error: unknown): boolean {
    const isRefusal = error instanceof SpillwayError && error.code === "MEMORY_LIMIT";
    if (!isRefusal || !wasCrowdedOut || !canStartAgain) return false;
    this.wantsWholePool = true;
    return true;
  }
}

/** They are held outside the pool. This leaves 256 bytes for each value of the widest pivot, and as many for its name. */
const MOST_BYTES = 8 * MiB;
/** For one value, and what kernels write beyond it. */
const VECTOR_BYTES = KiB;

/** Takes the rows of a first pass as constants, unless they are more than could be columns. */
class FirstPassSink implements ResultSink {
  readonly name = "First pass";
  result: FirstPassResult = "too many";
  readonly #schema: Schema;

  constructor(schema: Schema) {
    this.#schema = schema;
  }

  minimumBytes(): number {
    return blockSize(3 * VECTOR_BYTES);
  }

  async consume(context: OperatorContext, batches: ResultRows): Promise<void> {
    try {
      this.result = await this.#read(context, batches);
    } catch (error) {
      if (!(error instanceof TooManyGroups)) throw error;
    }
  }

  async #read(context: OperatorContext, batches: ResultRows): Promise<FirstPassResult> {
    const { machine } = context.scope;
    const { address } = takeFromMinimum(context, 3 * VECTOR_BYTES);
    const [values, validity, staging] = [0, 1, 2].map((place) => address + place * VECTOR_BYTES);
    const vectors = this.#schema
      .map(({ type }) => formOf(type))
      .map((form) => ({ form, width: cellWidth(form), values, validity }));
    const found: Value[][] = [];
    let bytes = 0;
    for await (const { block, rows } of batches) {
      const selection = selectRange({ batch: block.address, start: 0, end: rows }, storagesOf(this.#schema));
      bytes += stringBytes(machine, selection, 0, rows);
      if (found.length + rows > MAX_COLUMNS) return "too many";
      if (bytes > MOST_BYTES) return "too long";
      for (let from = 0; from < rows; from++) {
        const read = (to: Vector, column: number): Value => {
          const loaded = loadColumn({ machine, from, rows: 1, to, staging }, selection.columns[column]);
          return readValue(machine, { form: to.form, width: to.width, ...loaded }, 0);
        };
        found.push(vectors.map(read));
      }
      block.release();
    }
    return found;
  }
}
