// Worker threads, as the calling thread sees them. One that dies fails the query whose job it had, and is replaced.
// Other queries with a task on it start again if they can.

import { SHARE_ENV, Worker } from "node:worker_threads";
import { messageOf } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { kernelModule } from "./machine.ts";
import type { WorkerReply, WorkerRequest, WorkerSetup } from "./serve-jobs.ts";

/** Jobs make little garbage, and a small young generation saves each worker several MiB of RSS. */
const YOUNG_GENERATION_MB = 2;
/** Far more than a job needs. A heap that may reach 2 GiB gets its own copy of V8's built-in code, of 0.75 MiB. */
const OLD_GENERATION_MB = 1024;
/** V8 would set aside hundreds of MiB of address space for the little that a worker compiles. */
const CODE_RANGE_MB = 64;

/** The script follows as a message, so that it loads while the thread starts. Node would parse one that it is given twice. */
const BOOTSTRAP = `require("node:worker_threads").parentPort.once("message", ({ source, cachedData }) =>
  new (require("node:vm").Script)(source, { filename: "spillway-worker", cachedData }).runInThisContext()(require));`;

/** Given by scripts/cached-loader.js, where that has loaded this. */
declare const codeCacheOf: ((source: string) => Uint8Array | undefined) | undefined;

interface WorkerScript {
  readonly source: string;
  readonly cachedData: Uint8Array | undefined;
}

function scriptOf(text: string): WorkerScript {
  const source = `(function(require){${text}\n})`;
  return { source, cachedData: typeof codeCacheOf === "function" ? codeCacheOf(source) : undefined };
}

/** Gives the text of the script that a worker runs. */
export type WorkerSource = () => Promise<string>;

/** A worker has died between a query's jobs, and taken a task of it along. The query is not at fault. */
export class WorkerGone extends SpillwayError {
  constructor() {
    super("INTERNAL", "A worker thread died.");
  }
}

/** The calling thread's handle on one worker, which takes one request at a time. */
export class WorkerThread {
  readonly started: Promise<unknown>;
  /** The extensions that it has loaded. */
  readonly extensions = new Set<string>();

  readonly #worker: Worker;
  #pending: { resolve(output: unknown): void; reject(error: unknown): void } | undefined;
  #stopping = false;
  #hasExited = false;

  constructor(script: Promise<WorkerScript>, setup: WorkerSetup, onExit: () => void) {
    this.#worker = new Worker(BOOTSTRAP, {
      eval: true,
      execArgv: [],
      env: SHARE_ENV,
      workerData: setup,
      trackUnmanagedFds: false,
      // It prints nothing, and piping would set up the host's streams.
      stdout: true,
      stderr: true,
      resourceLimits: {
        maxYoungGenerationSizeMb: YOUNG_GENERATION_MB,
        maxOldGenerationSizeMb: OLD_GENERATION_MB,
        codeRangeSizeMb: CODE_RANGE_MB,
      },
    });
    let cause: unknown = "it exited";
    this.#worker.on("message", (reply: WorkerReply) => this.#settle(reply));
    this.#worker.on("error", (error) => {
      cause = error;
    });
    // Only the exit shows that the worker has let go of the blocks and files of its job.
    this.#worker.on("exit", () => {
      this.#hasExited = true;
      onExit();
      this.#settle({ code: "INTERNAL", message: `A worker thread died: ${messageOf(cause)}` });
    });
    this.started = this.#nextReply();
    script.then(
      (loaded) => this.#worker.postMessage(loaded),
      () => this.stop(),
    );
  }

  request(request: WorkerRequest): Promise<unknown> {
    if (this.#hasExited) return Promise.reject(new WorkerGone());
    this.#worker.postMessage(request);
    return this.#nextReply();
  }

  async stop(): Promise<void> {
    this.#stopping = true;
    await this.#worker.terminate();
  }

  /** The worker keeps the process alive only while a reply is due. */
  #nextReply(): Promise<unknown> {
    this.#worker.ref();
    return new Promise((resolve, reject) => {
      this.#pending = { resolve, reject };
    });
  }

  #settle(reply: WorkerReply): void {
    const pending = this.#pending;
    this.#pending = undefined;
    // While it stops, nothing else may be keeping the process alive for whoever awaits that.
    if (!this.#stopping) this.#worker.unref();
    if ("code" in reply) pending?.reject(new SpillwayError(reply.code, reply.message));
    else pending?.resolve(reply.output);
  }
}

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
    if (!this.canStartMore) return;
    // It loads once the threads have begun to start. A worker that does not get it stops.
    const script = Promise.resolve().then(this.#source).then(scriptOf);
    script.catch(() => {});
    while (this.canStartMore) {
      try {
        this.#start(script);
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

  #start(script: Promise<WorkerScript>): void {
    const setup = { module: kernelModule(), memory: this.#memory };
    const worker: WorkerThread = new WorkerThread(script, setup, () => this.#forget(worker));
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
