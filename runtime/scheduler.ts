import { setImmediate as nextTurn } from "node:timers/promises";
import { type ExtensionScript, loadExtension } from "./extension.ts";
import { type Job, jobFailure } from "./job.ts";
import type { Machine } from "./machine.ts";
import { TurnQueue } from "./turn-queue.ts";
import { WorkerSet } from "./worker-set.ts";
import type { WorkerThread } from "./worker-thread.ts";

/** A worker costs tens of milliseconds and 9 MiB, so none starts for less work than this. */
const WORK_BEFORE_WORKERS_MS = 10;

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
  readonly threads: number;

  readonly #workers: WorkerSet;
  readonly #queue = new TurnQueue<Task>();
  readonly #extensions = new Map<string, ExtensionScript>();
  #running = 0;
  #workedMs = 0;

  constructor(machine: Machine, threads: number, workerSource: string) {
    this.machine = machine;
    this.threads = threads;
    this.#workers = new WorkerSet(threads, workerSource, machine.memory, () => this.#dispatch());
  }

  /** A job whose signal is aborted before its turn does not run. */
  run<Input, Output>(job: Job<Input, Output>, input: Input, signal?: AbortSignal): Promise<Output> {
    return new Promise((resolve, reject) => {
      this.#queue.add(signal, { job, input, signal, resolve, reject });
      this.#dispatch();
    });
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

  #dispatch(): void {
    while (this.#running < Math.max(this.#workers.readyCount, 1)) {
      const task = this.#queue.take();
      if (task === undefined) return;
      if (task.signal?.aborted) task.reject(task.signal.reason);
      else void this.#perform(task);
    }
  }

  async #perform(task: Task): Promise<void> {
    this.#running++;
    try {
      const worker = this.#workers.takeIdle();
      task.resolve(await (worker ? this.#runOn(worker, task) : this.#runInPlace(task)));
    } catch (thrown) {
      task.reject(thrown);
    }
    this.#running--;
    this.#dispatch();
  }

  async #runOn(worker: WorkerThread, task: Task): Promise<unknown> {
    const start = performance.now();
    try {
      for (const extension of this.#extensions.values()) {
        if (worker.extensions.has(extension.name)) continue;
        await worker.request({ extension });
        worker.extensions.add(extension.name);
      }
      return await worker.request({ job: task.job.name, input: task.input });
    } finally {
      this.#workers.giveBack(worker);
      this.#charge(task, start);
    }
  }

  async #runInPlace(task: Task): Promise<unknown> {
    const missing = [...this.#extensions.values()].filter(({ name }) => !this.machine.extensions.has(name));
    // Loading an extension takes longer than starting a worker, and would stay in this thread's memory.
    await (missing.length > 0 ? this.startWorkers() : nextTurn());
    task.signal?.throwIfAborted();
    const worker = this.#workers.takeIdle();
    if (worker) return this.#runOn(worker, task);

    const start = performance.now();
    try {
      for (const extension of missing) await loadExtension(this.machine, extension);
      return task.job.run(this.machine, task.input);
    } catch (thrown) {
      throw jobFailure(task.job.name, thrown);
    } finally {
      this.#charge(task, start);
    }
  }

  #charge({ signal }: Task, start: number): void {
    const elapsedMs = performance.now() - start;
    this.#queue.charge(signal, elapsedMs);
    this.#workedMs += elapsedMs;
    // This also replaces a worker that has died.
    if (this.#workedMs > WORK_BEFORE_WORKERS_MS) this.#workers.fill();
  }
}
