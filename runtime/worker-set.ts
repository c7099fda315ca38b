import { kernelModule } from "./kernel-module.ts";
import { type WorkerSource, WorkerThread } from "./worker-thread.ts";

/** A start may fail for a passing reason, such as a lack of descriptors. The wait doubles with each failure. */
const FIRST_RETRY_MS = 500;

/** An engine's workers: started on demand, and replaced when they die. */
export class WorkerSet {
  readonly #count: number;
  readonly #source: WorkerSource;
  readonly #memory: WebAssembly.Memory;
  readonly #onReady: () => void;
  /** Those that are starting, too. */
  readonly #all = new Set<WorkerThread>();
  readonly #ready = new Set<WorkerThread>();
  readonly #idle: WorkerThread[] = [];
  #retryMs = FIRST_RETRY_MS;
  #noStartBefore = 0;

  constructor(count: number, source: WorkerSource, memory: WebAssembly.Memory, onReady: () => void) {
    this.#count = count;
    this.#source = source;
    this.#memory = memory;
    this.#onReady = onReady;
  }

  get hasReady(): boolean {
    return this.#ready.size > 0;
  }

  /** The idle ones first. */
  get ready(): WorkerThread[] {
    return [...new Set([...this.#idle.toReversed(), ...this.#ready])];
  }

  get hasIdle(): boolean {
    return this.#idle.length > 0;
  }

  get canStartMore(): boolean {
    return this.#all.size < this.#count && performance.now() >= this.#noStartBefore;
  }

  /** Starts those that are missing, without waiting for them. */
  fill(): void {
    while (this.canStartMore) {
      try {
        this.#start();
      } catch {
        this.#putOffStarts();
      }
    }
  }

  /** For each that is starting, a promise that resolves once it is ready or has failed. */
  get starts(): Promise<unknown>[] {
    return [...this.#all].flatMap((worker) =>
      this.#ready.has(worker) ? [] : worker.started.catch(() => undefined),
    );
  }

  /** Resolves once no worker is still starting, whether or not any could start. */
  async settled(): Promise<void> {
    await Promise.all(this.starts);
  }

  /** Resolves once a worker is ready, or none is starting. */
  async anyReady(): Promise<void> {
    if (!this.hasReady)
      await Promise.any([...this.#all].map((worker) => worker.started)).catch(() => undefined);
  }

  /** One that has died is free to fail the job. */
  isFree(worker: WorkerThread): boolean {
    return this.#idle.includes(worker) || !this.#ready.has(worker);
  }

  /** By default, the one whose cache is the warmest. */
  take(worker = this.#idle.at(-1)): WorkerThread | undefined {
    if (worker && this.#idle.includes(worker)) this.#idle.splice(this.#idle.indexOf(worker), 1);
    return worker;
  }

  giveBack(worker: WorkerThread): void {
    if (this.#ready.has(worker)) this.#idle.push(worker);
  }

  /** No job may be running. */
  async close(): Promise<void> {
    this.#noStartBefore = Infinity;
    await Promise.all([...this.#all].map((worker) => worker.stop()));
  }

  #start(): void {
    const setup = { module: kernelModule(), memory: this.#memory };
    const worker: WorkerThread = new WorkerThread(this.#source, setup, () => this.#forget(worker));
    this.#all.add(worker);
    worker.started.then(
      () => {
        if (!this.#all.has(worker)) return;
        this.#retryMs = FIRST_RETRY_MS;
        this.#ready.add(worker);
        this.#idle.push(worker);
        this.#onReady();
      },
      () => this.#putOffStarts(),
    );
  }

  #forget(worker: WorkerThread): void {
    this.#all.delete(worker);
    this.#ready.delete(worker);
    this.take(worker);
  }

  #putOffStarts(): void {
    const now = performance.now();
    if (now < this.#noStartBefore) return;
    this.#noStartBefore = now + this.#retryMs;
    this.#retryMs *= 2;
  }
}
