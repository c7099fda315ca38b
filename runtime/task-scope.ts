// The lifetime of a query's work. However it ends, its running jobs are awaited first, and only then are its files
// closed and its blocks released.

import { onAbort } from "../memory/on-abort.ts";
import type { ExtensionScript, Job } from "./job.ts";
import type { Machine } from "./machine.ts";
import type { Scheduler, Thread } from "./scheduler.ts";

/**
 * A few things that come and go all the time, such as running jobs. A Set would replace its table every few
 * changes, and V8 keeps each old table, with all that was in it, until its next full collection.
 */
class InFlight<Item> implements Iterable<Item> {
  readonly #items: Item[] = [];

  get size(): number {
    return this.#items.length;
  }

  add(item: Item): void {
    this.#items.push(item);
  }

  delete(item: Item): void {
    const index = this.#items.indexOf(item);
    if (index >= 0) this.#items.splice(index, 1);
  }

  clear(): void {
    this.#items.length = 0;
  }

  /** Gives those that are there now. */
  [Symbol.iterator](): Iterator<Item> {
    return this.#items.slice().values();
  }
}

const CANCELLED = Symbol("this part of the query is no longer wanted");

/** What all the attempts at one run of a query share. It is the key to whatever must outlast an attempt. */
export class Attempts {
  /** The rows that readers of text have skipped. */
  badRows = 0;
  readonly #cleanups: (() => Promise<void>)[] = [];

  /** Runs once the last attempt has ended. */
  defer(cleanup: () => Promise<void>): void {
    this.#cleanups.push(cleanup);
  }

  async end(): Promise<void> {
    await Promise.allSettled(this.#cleanups.splice(0).map((cleanup) => cleanup()));
  }
}

/**
 * The jobs and I/O of one query. They pin its blocks and files, so those are released only after `close`.
 * Once the query stops, everything here rejects, and no operator code runs on with freed memory.
 */
export class TaskScope {
  /** The calling thread's own. */
  readonly machine: Machine;
  readonly signal: AbortSignal;
  readonly attempts: Attempts;
  /** Told the size of each file that is opened, by a query that will read its input whole. */
  onInput: ((bytes: number) => void) | undefined;
  /** Set once the query can no longer be taken back. Its outcome is then the query's, even after an abort. */
  lastStep: Promise<void> | undefined;

  readonly #scheduler: Scheduler;
  readonly #control: AbortController;
  readonly #pending = new InFlight<Promise<unknown>>();
  readonly #cleanups: (() => Promise<void> | void)[] = [];
  readonly #parts = new Set<TaskScope>();
  /** A part's own. */
  readonly #cancellation: AbortController | undefined;
  readonly #whole: TaskScope | undefined;
  #ended: Promise<void> | undefined;
  #cleanedUp: Promise<void> | undefined;

  constructor(scheduler: Scheduler, control: AbortController, attempts = new Attempts(), whole?: TaskScope) {
    this.attempts = attempts;
    this.machine = scheduler.machine;
    this.#cancellation = whole && new AbortController();
    this.signal = (this.#cancellation ?? control).signal;
    this.#scheduler = scheduler;
    this.#control = control;
    this.#whole = whole;
    if (!whole) onAbort(this.signal, () => this.#cancel(this.signal.reason));
  }

  /** @param thread for a job that goes on from an earlier one */
  run<Input, Output>(job: Job<Input, Output>, input: Input, thread?: Thread): Promise<Output> {
    return this.track(() => this.#scheduler.run(job, input, this.#control.signal, thread));
  }

  threads(isBrief = false): readonly Thread[] {
    return this.#scheduler.threadsFor(this.#control.signal, isBrief);
  }

  threadsReady(): Promise<void> {
    return this.#scheduler.threadsReady(this.#control.signal);
  }

  onEachStart(callback: () => void): void {
    this.#scheduler.onEachStart(callback);
  }

  get slicing(): Scheduler["slicing"] {
    return this.#scheduler.slicing;
  }

  /** For other work that must end before the query's blocks and files are released. */
  async track<Result>(start: () => Promise<Result>): Promise<Result> {
    this.signal.throwIfAborted();
    const work = start();
    this.#pending.add(work);
    try {
      const result = await work;
      this.signal.throwIfAborted();
      return result;
    } finally {
      this.#pending.delete(work);
    }
  }

  /** As `track`, for the step that puts a result in place. */
  conclude(start: () => Promise<void>): Promise<void> {
    return this.track(() => {
      this.lastStep = start();
      return this.lastStep;
    });
  }

  /** Lets work go on with nobody awaiting it yet. If it fails, the query stops with its error. */
  background<Result>(work: Promise<Result>): Promise<Result> {
    work.catch((error: unknown) => this.signal.aborted || this.#control.abort(error));
    return work;
  }

  /** Ends a part that has given all that is wanted of it. What was still being done in it fails unnoticed. */
  async stop(): Promise<void> {
    // The jobs of a whole that is stopping may be reading this part's blocks, so it ends its parts after those.
    if (this.#whole?.signal.aborted) return;
    this.#cancel(CANCELLED);
    await this.endPart();
  }

  install(extension: ExtensionScript): void {
    this.#scheduler.install(extension);
  }

  /** Runs at the end of the query, however it ends, after its last job and in reverse order. */
  defer(cleanup: () => Promise<void> | void): void {
    this.#cleanups.push(cleanup);
  }

  /** A scope for a part of the query, such as one of many files. It ends with this one at the latest. */
  openPart(): TaskScope {
    this.signal.throwIfAborted();
    const part = new TaskScope(this.#scheduler, this.#control, this.attempts, this);
    this.#parts.add(part);
    return part;
  }

  /** Waits for what is running, and cleans up, while the rest of the query goes on. Never rejects. */
  endPart(): Promise<void> {
    this.#ended ??= this.#end();
    return this.#ended;
  }

  /** Stops the query, and ends all of it. Never rejects. */
  close(reason: unknown): Promise<void> {
    this.#control.abort(reason);
    return this.endPart();
  }

  /** Each before its own parts. */
  get #withParts(): TaskScope[] {
    const scopes: TaskScope[] = [this];
    for (const scope of scopes) for (const part of scope.#parts) scopes.push(part);
    return scopes;
  }

  #cancel(reason: unknown): void {
    for (const scope of this.#withParts) scope.#cancellation?.abort(reason);
  }

  async #end(): Promise<void> {
    await Promise.allSettled(this.#withParts.flatMap((scope) => [...scope.#pending]));
    for (const scope of this.#withParts.reverse()) await scope.#cleanUp();
  }

  #cleanUp(): Promise<void> {
    this.#cleanedUp ??= (async () => {
      for (let cleanup = this.#cleanups.pop(); cleanup; cleanup = this.#cleanups.pop()) {
        // The query's outcome is settled, and one failed cleanup must not keep the others from running.
        await Promise.allSettled([(async () => cleanup())()]);
      }
      if (this.#whole) this.#whole.#parts.delete(this);
    })();
    return this.#cleanedUp;
  }
}
