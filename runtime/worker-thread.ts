import { Worker } from "node:worker_threads";
import { messageOf } from "../errors/messages.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import type { Reply, Request, WorkerSetup } from "./protocol.ts";

/** Jobs make little garbage, and a small young generation saves each worker several MiB of RSS. */
const YOUNG_GENERATION_MB = 2;
/** Far more than a job needs. A heap that may reach 2 GiB gets its own copy of V8's built-in code, of 0.75 MiB. */
const OLD_GENERATION_MB = 1024;
/** V8 would set aside hundreds of MiB of address space for the little that a worker compiles. */
const CODE_RANGE_MB = 64;

/** The script follows as a message, so that it loads while the thread starts. Node would parse one that it is given twice. */
const BOOTSTRAP = `require("node:worker_threads").parentPort.once("message", (source) =>
  require("node:vm").compileFunction(source, ["require"], { filename: "spillway-worker" })(require));`;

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

  constructor(source: WorkerSource, setup: WorkerSetup, onExit: () => void) {
    this.#worker = new Worker(BOOTSTRAP, {
      eval: true,
      execArgv: [],
      workerData: setup,
      trackUnmanagedFds: false,
      resourceLimits: {
        maxYoungGenerationSizeMb: YOUNG_GENERATION_MB,
        maxOldGenerationSizeMb: OLD_GENERATION_MB,
        codeRangeSizeMb: CODE_RANGE_MB,
      },
    });
    let cause: unknown = "it exited";
    this.#worker.on("message", (reply: Reply) => this.#settle(reply));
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
    source().then(
      (text) => this.#worker.postMessage(text),
      () => this.stop(),
    );
  }

  request(request: Request): Promise<unknown> {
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

  #settle(reply: Reply): void {
    const pending = this.#pending;
    this.#pending = undefined;
    // While it stops, nothing else may be keeping the process alive for whoever awaits that.
    if (!this.#stopping) this.#worker.unref();
    if ("code" in reply) pending?.reject(new SpillwayError(reply.code, reply.message));
    else pending?.resolve(reply.output);
  }
}
