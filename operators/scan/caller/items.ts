import type { Readable } from "node:stream";
import { Pace } from "../../../runtime/turns.ts";

/** Reading the clock costs as much as an item may, so it is read less often while items come quickly. */
const QUICK = { ms: 0.1, itemsUnclocked: 16 };

export interface Cursor {
  next(): IteratorResult<unknown> | Promise<IteratorResult<unknown>>;
  stop(): unknown;
}

export type Sequence = Iterable<unknown> | AsyncIterable<unknown> | ReadableStream<unknown>;

export function isSequence(data: unknown): data is Sequence {
  if (typeof data !== "object" || data === null || ArrayBuffer.isView(data)) return false;
  return Symbol.asyncIterator in data || Symbol.iterator in data || "getReader" in data;
}

function isNodeStream(data: unknown): data is Readable {
  return isSequence(data) && "pipe" in data && "on" in data && "destroy" in data;
}

/** A stream that someone else is reading, or has read to its end. */
export function isTaken(data: Sequence): boolean {
  return "getReader" in data ? data.locked : isNodeStream(data) && data.readableEnded && data.readableDidRead;
}

/** A Node stream that fails before it is read would end the process. It keeps its error for the first read. */
export function holdErrors(data: unknown): void {
  if (isNodeStream(data) && !data.listeners("error").includes(ignoreError)) data.on("error", ignoreError);
}

function ignoreError(): void {}

// An iterator's `return()` waits behind an unanswered `next()`, so streams are stopped by their own means.
function cursorOf(data: Sequence): Cursor {
  if ("getReader" in data) {
    const reader = data.getReader();
    return { next: () => reader.read() as Promise<IteratorResult<unknown>>, stop: () => reader.cancel() };
  }
  const iterator = Symbol.asyncIterator in data ? data[Symbol.asyncIterator]() : data[Symbol.iterator]();
  return {
    next: () => iterator.next(),
    stop() {
      if (isNodeStream(data)) data.destroy();
      return iterator.return?.();
    },
  };
}

type Answer = ReturnType<Cursor["next"]>;

/** The items of the caller's iterable or stream, one at a time. */
export class CallerItems {
  readonly #cursor: Cursor;
  #state: "idle" | "waiting" | "ended" = "idle";
  #isClosed = false;
  /** An always-ready source would otherwise keep timers and aborts from running. */
  readonly #pace = new Pace();
  #lastClock = 0;
  #itemsUnclocked = 0;
  /** An answer that came too late for the last `feed`, or is still to come. */
  #unclaimed: Answer | undefined;

  constructor(data: Sequence | Cursor) {
    this.#cursor = isSequence(data) ? cursorOf(data) : data;
  }

  async next(): Promise<IteratorResult<unknown>> {
    let result: IteratorResult<unknown> = { done: true, value: undefined };
    await this.feed((value) => {
      result = { done: false, value };
      return false;
    });
    return result;
  }

  /**
   * Hands `take` each item before the next is asked for, until it returns false. Resolves to false if the
   * items ran out instead.
   *
   * @param mostMs stops it early, even in the middle of a wait, once it has gone on this long
   */
  async feed(take: (item: unknown) => boolean, mostMs = Infinity): Promise<boolean> {
    const deadline = { hasPassed: false };
    if (mostMs === Infinity) return this.#feedUntil(deadline, take);
    let timer: NodeJS.Timeout | undefined;
    const passed = new Promise<boolean>((resolve) => {
      timer = setTimeout(() => {
        deadline.hasPassed = true;
        resolve(true);
      }, mostMs);
    });
    return Promise.race([passed, this.#feedUntil(deadline, take)]).finally(() => clearTimeout(timer));
  }

  async #feedUntil(deadline: { hasPassed: boolean }, take: (item: unknown) => boolean): Promise<boolean> {
    for (;;) {
      if (this.#itemsUnclocked-- <= 0 && this.#owesTurn()) await this.#pace.giveTurn();
      if (deadline.hasPassed) return true;
      if (this.#isClosed || this.#state === "ended") return false;
      let result: IteratorResult<unknown> | undefined;
      try {
        this.#state = "waiting";
        const answer = this.#unclaimed ?? this.#cursor.next();
        this.#unclaimed = answer;
        result = "then" in answer ? await answer : answer;
      } finally {
        if (!deadline.hasPassed) this.#claim(result);
      }
      if (deadline.hasPassed) return true;
      if (result.done || this.#isClosed) return false;
      if (!take(result.value)) return true;
    }
  }

  #owesTurn(): boolean {
    const now = performance.now();
    this.#itemsUnclocked = now - this.#lastClock < QUICK.ms ? QUICK.itemsUnclocked : 0;
    this.#lastClock = now;
    return this.#pace.owesTurn(now);
  }

  #claim(result: IteratorResult<unknown> | undefined): void {
    this.#unclaimed = undefined;
    this.#state = result === undefined || result.done ? "ended" : "idle";
  }

  /** Calls `return()` unless the items have run out. Never rejects, and never waits for a source that is stuck. */
  async close(): Promise<void> {
    if (this.#isClosed || this.#state === "ended") return;
    this.#isClosed = true;
    const isWaiting = this.#state === "waiting";
    const stopped = Promise.allSettled([(async () => this.#cursor.stop())()]);
    if (!isWaiting) await stopped;
  }
}
