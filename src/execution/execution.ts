// One attempt at running a physical plan: it is sized, waits until the pool admits its minimum, and then runs.

import type { Batch } from "../../columns/batch.ts";
import { onAbort } from "../../memory/on-abort.ts";
import type { Admission } from "../../memory/pool.ts";
import { MiB, total } from "../../memory/sizes.ts";
import {
  type Operator,
  type OperatorContext,
  type Sizing,
  takeFromMinimum,
} from "../../operators/operator.ts";
import type { ResultRows, ResultSink } from "../../operators/output/sink.ts";
import type { ScanOperator } from "../../operators/scan/source.ts";
import type { Target } from "../../runtime/pipeline.ts";
import { type Attempts, TaskScope } from "../../runtime/task-scope.ts";
import type { SpillCounters } from "../../spill/spill-space.ts";
import { describeQuery, type QueryNode } from "../logical/context.ts";
import { preorder } from "../logical/walk.ts";
import type { PhysicalPlan } from "../physical/lowering.ts";
import { explain, minimumsOf, Stage } from "../physical/stage.ts";
import type { EngineCore } from "./engine-core.ts";
import { chooseSizing, copiesOfAValue, isWorthPushing } from "./sizing.ts";
import type { Progress, QueryStats } from "./stats.ts";

/** For an input known to be larger than this, workers start at once. */
const BYTES_WORTH_WORKERS = 4 * MiB;
/** Stops what is still working ahead when a query has given all that it should. */
const FINISHED = Symbol("the query has finished");
const NOTHING_YET = { rowsRead: 0, rows: 0, fraction: undefined, spilledBytes: 0 };

interface RunSetting {
  readonly core: EngineCore;
  readonly node: QueryNode;
  readonly attempts: Attempts;
  readonly signal: AbortSignal | undefined;
  readonly startedAt: number;
  /** An earlier attempt was crowded out by other queries. */
  readonly wantsWholePool: boolean;
}

/** An admitted query. */
interface Running {
  readonly batches: AsyncGenerator<Batch> & ResultRows;
  /** The last is the sink's, if there is one. */
  readonly contexts: readonly OperatorContext[];
  stats(): QueryStats;
}

/** One attempt at a query. However it ends, `stop` leaves nothing reserved, open or on disk. */
export class Execution {
  readonly scope: TaskScope;
  /** Set while nothing keeps the query from starting again, other than rows that it has given. */
  restart: { readonly showsRows: boolean } | undefined;
  /** Set once it has succeeded, or has begun to give rows. */
  isLastAttempt = false;
  /** One of its sources is another query's result. */
  isFedByQuery = false;
  /** The caller takes its rows as they come, or gives it some. */
  mayStall = true;
  readonly #core: EngineCore;
  readonly #node: QueryNode;
  readonly #control = new AbortController();
  readonly #startedAt: number;
  readonly #wantsWholePool: boolean;
  readonly #waiters = new Set<(reason: unknown) => void>();
  #admission: Admission | undefined;
  #running: RunningPlan | undefined;
  #sink: Omit<ResultSink, "consume"> | undefined;
  #isPlanned = false;
  #callersAwaited = 0;
  #stopped: Promise<void> | undefined;

  constructor(run: RunSetting) {
    const { core, node, signal, startedAt, wantsWholePool } = run;
    signal?.throwIfAborted();
    this.#core = core;
    this.#node = node;
    this.#startedAt = startedAt;
    this.#wantsWholePool = wantsWholePool;
    this.scope = new TaskScope(core.scheduler, this.#control, run.attempts);
    // The first to be deferred runs last, after every job.
    this.scope.defer(() => (this.isLastAttempt ? run.attempts.end() : undefined));
    core.enter(this);
    // The caller may never pull again, so cleaning up cannot wait for that.
    this.scope.signal.addEventListener("abort", () => {
      for (const reject of this.#waiters) reject(this.scope.signal.reason);
      queueMicrotask(() => void this.stop());
    });
    this.scope.defer(onAbort(signal, () => this.#control.abort(signal?.reason)));
  }

  get hasGivenRows(): boolean {
    return this.#sink?.hasShownRows ?? (this.#running?.rows ?? 0) > 0;
  }

  get canStartAgain(): boolean {
    return this.restart !== undefined && !(this.restart.showsRows && this.hasGivenRows);
  }

  get wasCrowdedOut(): boolean {
    return this.#admission?.wasCrowdedOut ?? false;
  }

  get progress(): Progress {
    return {
      ...(this.#running?.progress ?? { phase: this.#isPlanned ? "queued" : "planning", ...NOTHING_YET }),
      ...this.#core.backEnd?.progress(this.scope),
      memoryBytes: this.#admission?.heldBytes ?? 0,
      elapsedMs: performance.now() - this.#startedAt,
    };
  }

  /** Has workers start beside the planning of a large input, which takes about as long as they do. */
  expectToReadAll(): void {
    const { scheduler } = this.#core;
    this.scope.onInput = (bytes) => {
      scheduler.expectInput(this.scope.signal, bytes);
      if (bytes > BYTES_WORTH_WORKERS) void scheduler.startWorkers();
    };
  }

  async start(
    { root, estimatedBytes, certainBytes, inputBytes }: PhysicalPlan,
    sink: Omit<ResultSink, "consume">,
  ): Promise<Running> {
    const { pool, settings, spillSpace } = this.#core;
    const waitForCaller: OperatorContext["waitForCaller"] = (answer) => {
      this.callerHasTurn(true);
      return this.unlessStopped(answer).finally(() => this.callerHasTurn(false));
    };
    const taskBytes = isWorthPushing(root, sink, settings) ? sink.taskBytes : undefined;
    const running = new RunningPlan(root, waitForCaller, taskBytes);
    const minimumBytes = (sizing: Sizing): number => sink.minimumBytes(sizing) - (taskBytes?.(sizing) ?? 0);
    const steps = [running.root, { name: sink.name, minimumBytes }];
    const usual = chooseSizing(steps, { ...settings, estimatedBytes });
    let reduced = usual;
    if (certainBytes > BYTES_WORTH_WORKERS) void this.#core.scheduler.startWorkers();
    this.#core.scheduler.expectInput(this.scope.signal, estimatedBytes);

    const minimums = minimumsOf(steps, usual);
    const operators = preorder(root, ({ inputs }) => inputs);
    this.#isPlanned = true;
    const admission = await this.scope.track(async () => {
      const admitted = await pool.admit({
        label: describeQuery(this.#node),
        minimums,
        control: this.#control,
        inputBytes,
        isFedByQuery: this.isFedByQuery,
        wantsWholePool: this.#wantsWholePool,
        canStartAgain: () => this.canStartAgain,
        minimumsUnder: (memoryLimit) =>
          minimumsOf(steps, chooseSizing(steps, { ...settings, memoryLimit, estimatedBytes })),
        copiesOfAValue: copiesOfAValue([...operators, sink]),
        reducedMinimums(mostBytes) {
          reduced = chooseSizing(steps, { ...settings, estimatedBytes, mostBytes });
          return minimumsOf(steps, reduced);
        },
      });
      this.scope.defer(() => admitted.close());
      return admitted;
    });
    const sizing = admission.isReduced ? reduced : usual;
    this.#admission = admission;
    this.#running = running;
    this.#sink = sink;
    const contexts = admission.reservations.map((reservation) => ({
      scope: this.scope,
      reservation,
      work: { address: 0, size: 0 },
      sizing,
      mayStall: this.mayStall,
      spillSpace,
      spilled: running.spilledBySink,
      waitForCaller,
    }));
    const stats = (): QueryStats => {
      const own = running.stats({
        elapsedMs: performance.now() - this.#startedAt,
        peakMemoryBytes: admission.peakBytes,
        badRows: this.scope.attempts.badRows,
      });
      const remote = this.#core.backEnd?.operators(this.scope, own.operators.length) ?? [];
      return { ...own, operators: [...own.operators, ...remote] };
    };
    return { batches: running.start(contexts[0]), contexts, stats };
  }

  async explain({ root }: PhysicalPlan): Promise<string> {
    return this.#core.backEnd?.explain(this.scope) ?? explain(root);
  }

  /** The pool must know who waits on the caller, to tell a busy engine from one that is stuck. */
  callerHasTurn(begins: boolean): void {
    this.#callersAwaited += begins ? 1 : -1;
    if (this.#admission) this.#admission.idleSince = this.#callersAwaited > 0 ? performance.now() : undefined;
  }

  /** Rejects as soon as the query stops, with the first reason for that. */
  unlessStopped<Result>(work: Promise<Result>): Promise<Result> {
    const { signal } = this.scope;
    return new Promise((resolve, reject) => {
      if (signal.aborted) reject(signal.reason);
      this.#waiters.add(reject);
      work.then(resolve, reject).finally(() => this.#waiters.delete(reject));
    });
  }

  stop(reason: unknown = FINISHED): Promise<void> {
    this.#stopped ??= this.scope.close(reason).then(() => this.#core.leave(this));
    return this.#stopped;
  }
}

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
    workBytes?: ResultSink["taskBytes"],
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
  start(context: Omit<OperatorContext, "work">): AsyncGenerator<Batch> & ResultRows {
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

interface ScanProgress {
  readonly rows: number;
  readonly isOver: boolean;
  readonly weight: number;
  /** NaN where it is not known, which then carries through to the whole. */
  readonly fraction: number;
}

function isScan(operator: Operator): operator is ScanOperator {
  return "estimatedBytes" in operator;
}

function progressOfScan(scan: ScanOperator, rows: number, isOver: boolean): ScanProgress {
  const { estimatedRows, estimatedBytes, fractionRead } = scan;
  const fraction = estimatedRows === undefined ? fractionRead?.() : rows / Math.max(estimatedRows, 1);
  return {
    rows,
    isOver,
    weight: Math.max(estimatedBytes ?? 0, 1),
    fraction: isOver ? 1 : Math.min(fraction ?? Number.NaN, 1),
  };
}

/** How far the scans of a running plan have come. */
function inputProgress(root: Stage): Pick<Progress, "rowsRead" | "fraction"> & { isOver: boolean } {
  // Below an operator that has ended, such as a limit, nothing more is read.
  const scans = preorder({ stage: root, isOver: root.hasEnded }, ({ stage, isOver }) =>
    stage.inputs.map((input) => ({ stage: input, isOver: isOver || input.hasEnded })),
  ).flatMap(({ stage: { operator, stats }, isOver }) =>
    isScan(operator) ? progressOfScan(operator, stats.rows, isOver) : [],
  );
  const fraction = total(scans, (scan) => scan.weight * scan.fraction) / total(scans, ({ weight }) => weight);
  return {
    rowsRead: total(scans, ({ rows }) => rows),
    fraction: Number.isNaN(fraction) ? undefined : fraction,
    isOver: scans.every(({ isOver }) => isOver),
  };
}
