// Gives jobs to threads. A free thread goes to the waiting query that has had the least time. Jobs run in place, with
// a turn of the event loop between them, where no worker has been or can be started, and for a query so small that
// its jobs are shorter than the trip to a worker.

import { KiB } from "../memory/sizes.ts";
import { type ExtensionScript, type Job, jobFailure, loadExtension } from "./job.ts";
import type { Machine } from "./machine.ts";
import { ownTurn } from "./waiting.ts";
import { WorkerSet, type WorkerSource, type WorkerThread } from "./workers.ts";

/** A query is known by its signal. */
type Owner = AbortSignal | undefined;

/** Each new query moves the clock by this much, or a steady flow of them would always be ahead of an older one. */
const NEWCOMER_MS = 0.5;

interface Account<Item> {
  readonly owner: Owner;
  readonly waiting: Item[];
  /** The work that it has had, on a clock that all accounts share. */
  servedMs: number;
}

/**
 * Jobs that wait for a thread. Each query's go in order, and next comes the query that has had the least
 * time, so one of a few short jobs passes many of long ones, and none starves.
 */
export class TurnQueue<Item> {
  readonly #accounts = new WeakMap<object, Account<Item>>();
  /** Those with jobs waiting. */
  readonly #active: Account<Item>[] = [];
  /** Where the latest turn began. A query gets no credit for the time in which it asked for nothing. */
  #clockMs = 0;

  add(owner: Owner, item: Item): void {
    const account = this.#activate(owner);
    account.servedMs = Math.max(account.servedMs, this.#clockMs);
    account.waiting.push(item);
  }

  /** For a job that had its turn and could not use it. */
  addFirst(owner: Owner, item: Item): void {
    this.#activate(owner).waiting.unshift(item);
  }

  get isEmpty(): boolean {
    return this.#active.length === 0;
  }

  /** The jobs of a stopped query come first, since they take no time and its end waits for them. */
  take(canStart: (item: Item) => boolean = () => true): Item | undefined {
    let next: Account<Item> | undefined;
    for (const account of this.#active) {
      const isAhead =
        !next || (!next.owner?.aborted && (account.servedMs < next.servedMs || account.owner?.aborted));
      if (isAhead && account.waiting.some(canStart)) next = account;
    }
    if (next === undefined) return undefined;
    const { owner, waiting, servedMs } = next;
    if (!owner?.aborted) this.#clockMs = Math.max(this.#clockMs, servedMs);
    if (waiting.length === 1) this.#active.splice(this.#active.indexOf(next), 1);
    return waiting.splice(waiting.findIndex(canStart), 1)[0];
  }

  charge(owner: Owner, elapsedMs: number): void {
    this.#accountOf(owner).servedMs += elapsedMs;
  }

  #activate(owner: Owner): Account<Item> {
    const account = this.#accountOf(owner);
    if (account.waiting.length === 0) this.#active.push(account);
    return account;
  }

  #accountOf(owner: Owner): Account<Item> {
    return this.#accounts.get(owner ?? this) ?? this.#open(owner);
  }

  #open(owner: Owner): Account<Item> {
    const account = { owner, waiting: [], servedMs: 0 };
    this.#accounts.set(owner ?? this, account);
    this.#clockMs += NEWCOMER_MS;
    return account;
  }
}

/** A worker costs tens of milliseconds and 9 MiB, so none starts for less work than this. */
const WORK_BEFORE_WORKERS_MS = 10;
/** A query of a small input that has taken this long is making much of little, as a join can. */
const SMALL_QUERY_MS = 10;

/** How long a task keeps its thread from other jobs, or the calling thread from its host. */
const SLICE_MS = 4;
/** A job's first run goes into compiling it, and says nothing of its query's size. */
const hasRunHere = new Set<string>();

export const IN_PLACE = "in place";
export type Thread = WorkerThread | typeof IN_PLACE;

interface Request {
  readonly job: Job<unknown, unknown>;
  readonly input: unknown;
  readonly signal: AbortSignal | undefined;
  /** Set for a job that goes on from an earlier one, whose state is on that thread. */
  readonly thread: Thread | undefined;
  resolve(output: unknown): void;
  reject(error: unknown): void;
}

/** Runs jobs on workers, or in place while there is none. Queries take turns. */
export class Scheduler {
  readonly machine: Machine;

  /** A query that reads no more than this has jobs shorter than the trip to a worker, so they run in place. */
  smallInputBytes = 256 * KiB;

  /** Tells tasks when to give way: see `TaskSetup`. */
  readonly slicing = { contention: new Int32Array(new SharedArrayBuffer(4)), sliceMs: SLICE_MS };
  readonly #workers: WorkerSet;
  readonly #queue = new TurnQueue<Request>();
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
  run<Input, Output>(
    job: Job<Input, Output>,
    input: Input,
    signal?: AbortSignal,
    thread?: Thread,
  ): Promise<Output> {
    return new Promise((resolve, reject) => {
      const request = { job, input, signal, thread, resolve, reject };
      if (!this.#isBusyInPlace && this.#isSmall(request)) {
        void this.#performInPlace(request);
      } else {
        this.#queue.add(signal, request);
        this.#dispatch();
      }
    });
  }

  /** Where a query's tasks are to run now, the idle threads first. */
  threadsFor(signal: AbortSignal, isBrief = false): readonly Thread[] {
    const staysHere =
      (isBrief || this.#isSmall({ signal, thread: undefined })) && this.#missingHere.length === 0;
    return staysHere || !this.#workers.hasReady ? [IN_PLACE] : this.#workers.ready;
  }

  /** A task in place would compile its code once more, and take a core from the workers that are starting. */
  async threadsReady(signal: AbortSignal): Promise<void> {
    if (this.#missingHere.length > 0) this.#workers.fill();
    else if (this.#isSmall({ signal, thread: undefined })) return;
    await this.#workers.anyReady();
  }

  /** Calls back as each of the workers that are starting now has done so. */
  onEachStart(callback: () => void): void {
    for (const start of this.#workers.starts) void start.then(callback);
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

  get #missingHere(): ExtensionScript[] {
    return [...this.#extensions.values()].filter(({ name }) => !this.machine.extensions.has(name));
  }

  #isSmall({ signal, thread = IN_PLACE }: Pick<Request, "signal" | "thread">): boolean {
    return thread === IN_PLACE && signal !== undefined && (this.#smallQueries.get(signal)?.msLeft ?? 0) > 0;
  }

  readonly #canStart = ({ signal, thread }: Request): boolean => {
    if (signal?.aborted) return true;
    if (thread) return thread === IN_PLACE ? !this.#isBusyInPlace : this.#workers.isFree(thread);
    return this.#workers.hasIdle || !(this.#workers.hasReady || this.#isBusyInPlace);
  };

  #dispatch(): void {
    for (
      let request = this.#queue.take(this.#canStart);
      request;
      request = this.#queue.take(this.#canStart)
    ) {
      const { signal, thread } = request;
      const worker = signal?.aborted || thread === IN_PLACE ? undefined : this.#workers.take(thread);
      if (worker) void this.#performOn(worker, request);
      else if (signal?.aborted) request.reject(signal.reason);
      else void this.#performInPlace(request);
    }
    Atomics.store(this.slicing.contention, 0, Number(!this.#queue.isEmpty));
  }

  async #performOn(worker: WorkerThread, request: Request): Promise<void> {
    const start = performance.now();
    try {
      if (worker.extensions.size < this.#extensions.size) await this.#sendExtensions(worker);
      request.resolve(await worker.request({ job: request.job.name, input: request.input }));
    } catch (thrown) {
      request.reject(thrown);
    }
    this.#workers.giveBack(worker);
    this.#charge(request, performance.now() - start);
    this.#dispatch();
  }

  async #sendExtensions(worker: WorkerThread): Promise<void> {
    for (const extension of this.#extensions.values()) {
      if (worker.extensions.has(extension.name)) continue;
      await worker.request({ extension });
      worker.extensions.add(extension.name);
    }
  }

  async #performInPlace(request: Request): Promise<void> {
    this.#isBusyInPlace = true;
    const missing = this.#missingHere;
    // Loading an extension takes longer than starting a worker, and would stay in this thread's memory.
    await (missing.length > 0 && !request.thread ? this.startWorkers() : ownTurn());
    const staysHere = request.thread || (missing.length === 0 && this.#isSmall(request));
    let outcome: Promise<unknown> | undefined;
    if (request.signal?.aborted) request.reject(request.signal.reason);
    else if (!staysHere && this.#workers.hasReady) this.#queue.addFirst(request.signal, request);
    else outcome = this.#runHere(request, missing);
    await Promise.allSettled([outcome]);
    // Free before the query hears of it, so that its next job finds the place.
    this.#isBusyInPlace = false;
    outcome?.then(request.resolve, request.reject);
    this.#dispatch();
  }

  async #runHere(request: Request, missing: readonly ExtensionScript[]): Promise<unknown> {
    const start = performance.now();
    try {
      for (const extension of missing) await loadExtension(this.machine, extension);
      return request.job.run(this.machine, request.input);
    } catch (thrown) {
      throw jobFailure(request.job.name, thrown);
    } finally {
      const small =
        request.signal && this.#isSmall(request) ? this.#smallQueries.get(request.signal) : undefined;
      if (small === undefined) this.#charge(request, performance.now() - start);
      else if (hasRunHere.has(request.job.name)) small.msLeft -= performance.now() - start;
      hasRunHere.add(request.job.name);
    }
  }

  #charge({ signal }: Request, elapsedMs: number): void {
    this.#queue.charge(signal, elapsedMs);
    this.#workedMs += elapsedMs;
    // This also replaces a worker that has died. A start holds up the event loop, as the job may just have done.
    if (this.#workedMs > WORK_BEFORE_WORKERS_MS && this.#workers.canStartMore)
      void ownTurn().then(() => this.#workers.fill());
  }
}
