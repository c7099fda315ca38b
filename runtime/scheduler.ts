import { KiB } from "../memory/sizes.ts";
import { type ExtensionScript, loadExtension } from "./extension.ts";
import { type Job, jobFailure } from "./job.ts";
import type { Machine } from "./machine.ts";
import { TurnQueue } from "./turn-queue.ts";
import { ownTurn } from "./turns.ts";
import { WorkerSet } from "./worker-set.ts";
import type { WorkerSource, WorkerThread } from "./worker-thread.ts";

/** A worker costs tens of milliseconds and 9 MiB, so none starts for less work than this. */
const WORK_BEFORE_WORKERS_MS = 10;
/** A query of a small input that has taken this long is making much of little, as a join can. */
const SMALL_QUERY_MS = 10;

/** A job's first run goes into compiling it, and says nothing of its query's size. */
const hasRunHere = new WeakSet<object>();

interface Task {
  readonly job: Job<unknown, unknown>;
  readonly input: unknown;
  readonly signal: AbortSignal | undefined;
  resolve(output: unknown): void;
  reject(error: unknown): void;
}

/** Runs jobs on workers, or in place while there is none. Queries take turns. */
export class Scheduler {
  readonly machine: Machine;

  /** A query that reads no more than this has jobs shorter than the trip to a worker, so they run in place. */
  smallInputBytes = 256 * KiB;

  readonly #workers: WorkerSet;
  readonly #queue = new TurnQueue<Task>();
  readonly #extensions = new Map<string, ExtensionScript>();
  /** For each small query, how long its jobs may still run in place. */
  readonly #smallQueries = new WeakMap<AbortSignal, { msLeft: number }>();
  #isBusyInPlace = false;
  #workedMs = 0;

  constructor(machine: Machine, threads: number, workerSource: WorkerSource) {
    this.machine = machine;
    this.#workers = new WorkerSet(threads, workerSource, machine.memory, () => this.#dispatch());
  }

  /** A job whose signal is aborted before its turn does not run. */
  run<Input, Output>(job: Job<Input, Output>, input: Input, signal?: AbortSignal): Promise<Output> {
    return new Promise((resolve, reject) => {
      const task = { job, input, signal, resolve, reject };
      if (!this.#isBusyInPlace && this.#isSmall(task)) {
        void this.#performInPlace(task);
      } else {
        this.#queue.add(signal, task);
        this.#dispatch();
      }
    });
  }

  /** Tells how much a query will read, as far as that is known yet. */
  expectInput(signal: AbortSignal, bytes: number): void {
    if (bytes < this.smallInputBytes) this.#smallQueries.set(signal, { msLeft: SMALL_QUERY_MS });
    else this.#smallQueries.delete(signal);
  }

  /** Makes an extension available to every later job, on whichever thread. */
  install(extension: ExtensionScript): void {
    this.#extensions.set(extension.name, extension);
  }

  /** Resolves when the workers are ready. Where none can start, jobs go on running in place. */
  startWorkers(): Promise<void> {
    this.#workers.fill();
    return this.#workers.settled();
  }

  /** No job may be running. */
  close(): Promise<void> {
    return this.#workers.close();
  }

  #isSmall({ signal }: Task): boolean {
    return signal !== undefined && (this.#smallQueries.get(signal)?.msLeft ?? 0) > 0;
  }

  #dispatch(): void {
    while (this.#workers.hasIdle || !(this.#workers.hasReady || this.#isBusyInPlace)) {
      const task = this.#queue.take();
      if (task === undefined) return;
      if (task.signal?.aborted) task.reject(task.signal.reason);
      else if (!this.#tryOnWorker(task)) void this.#performInPlace(task);
    }
  }

  #tryOnWorker(task: Task): boolean {
    const worker = this.#workers.takeIdle();
    if (worker === undefined) return false;
    void this.#performOn(worker, task);
    return true;
  }

  async #performOn(worker: WorkerThread, task: Task): Promise<void> {
    const start = performance.now();
    try {
      if (worker.extensions.size < this.#extensions.size) await this.#sendExtensions(worker);
      task.resolve(await worker.request({ job: task.job.name, input: task.input }));
    } catch (thrown) {
      task.reject(thrown);
    }
    this.#workers.giveBack(worker);
    this.#charge(task, performance.now() - start);
    this.#dispatch();
  }

  async #sendExtensions(worker: WorkerThread): Promise<void> {
    for (const extension of this.#extensions.values()) {
      if (worker.extensions.has(extension.name)) continue;
      await worker.request({ extension });
      worker.extensions.add(extension.name);
    }
  }

  async #performInPlace(task: Task): Promise<void> {
    this.#isBusyInPlace = true;
    const missing = [...this.#extensions.values()].filter(({ name }) => !this.machine.extensions.has(name));
    // Loading an extension takes longer than starting a worker, and would stay in this thread's memory.
    await (missing.length > 0 ? this.startWorkers() : ownTurn());
    const staysHere = missing.length === 0 && this.#isSmall(task);
    let outcome: Promise<unknown> | undefined;
    if (task.signal?.aborted) task.reject(task.signal.reason);
    else if (!staysHere && this.#workers.hasReady) this.#queue.addFirst(task.signal, task);
    else outcome = this.#runHere(task, missing);
    await Promise.allSettled([outcome]);
    // Free before the query hears of it, so that its next job finds the place.
    this.#isBusyInPlace = false;
    outcome?.then(task.resolve, task.reject);
    this.#dispatch();
  }

  async #runHere(task: Task, missing: readonly ExtensionScript[]): Promise<unknown> {
    const start = performance.now();
    try {
      for (const extension of missing) await loadExtension(this.machine, extension);
      return task.job.run(this.machine, task.input);
    } catch (thrown) {
      throw jobFailure(task.job.name, thrown);
    } finally {
      const small = task.signal && this.#isSmall(task) ? this.#smallQueries.get(task.signal) : undefined;
      if (small === undefined) this.#charge(task, performance.now() - start);
      else if (hasRunHere.has(task.job)) small.msLeft -= performance.now() - start;
      hasRunHere.add(task.job);
    }
  }

  #charge({ signal }: Task, elapsedMs: number): void {
    this.#queue.charge(signal, elapsedMs);
    this.#workedMs += elapsedMs;
    // This also replaces a worker that has died. A start holds up the event loop, as the job may just have done.
    if (this.#workedMs > WORK_BEFORE_WORKERS_MS && this.#workers.canStartMore)
      void ownTurn().then(() => this.#workers.fill());
  }
}
