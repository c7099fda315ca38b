// Takes items from whatever was handed to `engine.from`. An iterator or a stream is one-shot: it can be read only
// once, so what was taken to find its columns is kept for the query that runs. Only the calling thread can read any
// of it, so its batches reach a pipeline through a feed.

import type { Readable } from "node:stream";
import { isAnyArrayBuffer } from "node:util/types";
import type { Batch } from "../../../columns/batch.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { Block } from "../../../memory/free-list.ts";
import { MiB } from "../../../memory/sizes.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { Pace, unlessAborted } from "../../../runtime/waiting.ts";
import { FEED_BYTES, pushBatches } from "../../feed.ts";
import type { OperatorContext } from "../../operator.ts";
import { ONLY_INSPECTED, ReadAgain, type ScanOperator } from "../source.ts";

/** Reading the clock costs as much as an item may, so it is read less often while items come quickly. */
const QUICK = { ms: 0.1, itemsUnclocked: 16 };

export interface ItemCursor {
  next(): IteratorResult<unknown> | Promise<IteratorResult<unknown>>;
  stop(): unknown;
}

type Sequence = Iterable<unknown> | AsyncIterable<unknown> | ReadableStream<unknown>;

export function isSequence(data: unknown): data is Sequence {
  if (typeof data !== "object" || data === null || ArrayBuffer.isView(data)) return false;
  return Symbol.asyncIterator in data || Symbol.iterator in data || "getReader" in data;
}

function isNodeStream(data: unknown): data is Readable {
  return isSequence(data) && "pipe" in data && "on" in data && "destroy" in data;
}

/** A stream that someone else is reading, or has read to its end. */
function isTaken(data: Sequence): boolean {
  return "getReader" in data ? data.locked : isNodeStream(data) && data.readableEnded && data.readableDidRead;
}

/** A Node stream that fails before it is read would end the process. It keeps its error for the first read. */
export function holdErrors(data: unknown): void {
  if (isNodeStream(data) && !data.listeners("error").includes(ignoreError)) data.on("error", ignoreError);
}

function ignoreError(): void {}

// An iterator's `return()` waits behind an unanswered `next()`, so streams are stopped by their own means.
function cursorOf(data: Sequence): ItemCursor {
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

type Answer = ReturnType<ItemCursor["next"]>;

/** The items of the caller's iterable or stream, one at a time. */
export class CallerItems {
  readonly #cursor: ItemCursor;
  #state: "idle" | "waiting" | "ended" = "idle";
  #isClosed = false;
  /** An always-ready source would otherwise keep timers and aborts from running. */
  readonly #pace = new Pace();
  #lastClock = 0;
  #itemsUnclocked = 0;
  /** An answer that came too late for the last `feed`, or is still to come. */
  #unclaimed: Answer | undefined;

  constructor(data: Sequence | ItemCursor) {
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

export const DATA_LABEL = "the data given to engine.from";

/** How to read one kind of data that is handed to `engine.from`. */
export interface InputKind<Start> {
  /** Throws `INVALID_QUERY` for data of another kind. Whole values, such as a table, become arrays. */
  toSequence(data: unknown): Sequence;
  /** Takes as few items as give the columns. The result keeps them, for whichever query runs first. */
  readStart(items: CallerItems, data: unknown): Promise<Start>;
}

export interface CallerInput<Start> {
  readonly start: Start;
  readonly canBeReadAgain: boolean;
  /** Takes the rest of the items for a query that runs. Its end closes them. */
  claim(scope: TaskScope): CallerItems;
}

interface Reading {
  readonly kind: InputKind<unknown>;
  readonly items: CallerItems;
  readonly start: Promise<unknown>;
  isUsed: boolean;
}

/** By the caller's object, since two calls of `engine.from`, or two engines, may be given the same one. */
const oneShotReadings = new WeakMap<object, Reading>();

const closedUnread = new WeakSet<object>();

export function usedTwice(): SpillwayError {
  return new SpillwayError(
    "INVALID_QUERY",
    "An iterator or stream given to engine.from can be read only once, and this one has been. " +
      "Pass a function that makes a new one each time.",
  );
}

/** Leaves alone items that a running query has claimed. */
async function giveUp(reading: Reading): Promise<void> {
  if (reading.isUsed) return;
  reading.isUsed = true;
  await reading.items.close();
}

/** For a query that has failed, perhaps before it opened this source. Never rejects. */
export async function closeOneShot(data: object): Promise<void> {
  const reading = oneShotReadings.get(data);
  if (reading) return giveUp(reading);
  if (!isSequence(data) || isTaken(data) || closedUnread.has(data)) return;
  closedUnread.add(data);
  await Promise.allSettled([(async () => new CallerItems(data).close())()]);
}

async function callMaker(signal: AbortSignal, make: () => unknown): Promise<unknown> {
  const made = Promise.resolve(make());
  try {
    return await unlessAborted(signal, made);
  } catch (thrown) {
    // What is made too late for the query still has to be closed.
    void Promise.allSettled([
      made.then((data) => (isSequence(data) ? new CallerItems(data).close() : undefined)),
    ]);
    throw thrown;
  }
}

function readingOf<Start>(data: unknown, kind: InputKind<Start>): { reading: Reading; isOneShot: boolean } {
  const sequence = kind.toSequence(data);
  // Nothing tells whether another iterable starts afresh, and one that does not would give an empty result.
  const isOneShot = !Array.isArray(sequence) && !(sequence instanceof Set);
  let reading = oneShotReadings.get(sequence);
  if (reading === undefined) {
    if (isTaken(sequence) || closedUnread.has(sequence)) throw usedTwice();
    const items = new CallerItems(sequence);
    reading = { kind, items, start: kind.readStart(items, data), isUsed: false };
    if (isOneShot) oneShotReadings.set(sequence, reading);
  }
  if (reading.kind !== kind) throw usedTwice();
  return { reading, isOneShot };
}

/** Opens the caller's data, or what the caller's function returns, by the rules for one-shot sources. */
export async function openCallerInput<Start>(
  scope: TaskScope,
  given: unknown,
  kind: InputKind<Start>,
): Promise<CallerInput<Start>> {
  scope.signal.throwIfAborted();
  const isMade = typeof given === "function";
  const data: unknown = isMade ? await callMaker(scope.signal, () => given()) : given;
  const { reading, isOneShot } = readingOf(data, kind);
  if (reading.isUsed) throw usedTwice();
  // The caller's own one-shot source outlives a query that only asked for its columns, or that starts again.
  const isKept = (): boolean =>
    isOneShot &&
    !isMade &&
    (scope.signal.reason === ONLY_INSPECTED || scope.signal.reason instanceof ReadAgain);
  scope.defer(() => (isKept() ? undefined : giveUp(reading)));

  try {
    const start = (await unlessAborted(scope.signal, reading.start)) as Start;
    return {
      start,
      canBeReadAgain: isMade || !isOneShot,
      claim(running) {
        if (reading.isUsed) throw usedTwice();
        reading.isUsed = true;
        running.defer(() => reading.items.close());
        return reading.items;
      },
    };
  } catch (thrown) {
    await giveUp(reading);
    throw thrown;
  }
}

export function asBytes(value: unknown): Uint8Array | undefined {
  if (ArrayBuffer.isView(value)) return new Uint8Array(value.buffer, value.byteOffset, value.byteLength);
  return isAnyArrayBuffer(value) ? new Uint8Array(value) : undefined;
}

/** The caller's chunks as one run of bytes. A chunk is used up before the next is asked for, so it may be reused. */
export class CallerBytes {
  readonly #items: CallerItems;
  #chunk: Uint8Array = new Uint8Array(0);

  constructor(items: CallerItems) {
    this.#items = items;
  }

  /** Whether `take` has anything to give. */
  get hasBytes(): boolean {
    return this.#chunk.length > 0;
  }

  /** Waits until there is something to take. False at the end. */
  async more(): Promise<boolean> {
    while (!this.hasBytes) {
      const { done, value } = await this.#items.next();
      if (done) return false;
      const chunk = asBytes(value);
      if (chunk === undefined) {
        throw new SpillwayError(
          "INVALID_QUERY",
          `With a format, engine.from takes chunks of bytes, such as Buffers, and was given a chunk of type ${typeof value}.`,
        );
      }
      this.#chunk = chunk;
    }
    return true;
  }

  /** A view of up to `most` bytes, good until the next `more`. */
  take(most: number): Uint8Array {
    const taken = this.#chunk.subarray(0, most);
    this.#chunk = this.#chunk.subarray(taken.length);
    return taken;
  }

  /** A copy of the next `length` bytes; of fewer at the end. */
  async read(length: number): Promise<Uint8Array> {
    const bytes = new Uint8Array(length);
    let filled = 0;
    while (filled < length && (await this.more())) {
      const taken = this.take(length - filled);
      bytes.set(taken, filled);
      filled += taken.length;
    }
    return bytes.subarray(0, filled);
  }
}

export function toChunks(data: unknown): Sequence {
  const bytes = asBytes(data);
  if (bytes) return [bytes];
  if (isSequence(data)) return data;
  throw new SpillwayError(
    "INVALID_QUERY",
    "With a binary format, engine.from takes bytes; an array, iterable, async iterable or stream of " +
      "chunks of bytes; or a function that returns any of these.",
  );
}

const CHUNKS: InputKind<undefined> = { toSequence: toChunks, readStart: async () => undefined };

/** All the bytes of what was handed to `engine.from`, which this uses up. */
export async function* callerChunks(scope: TaskScope, data: unknown): AsyncGenerator<Uint8Array> {
  const bytes = new CallerBytes((await openCallerInput(scope, data, CHUNKS)).claim(scope));
  while (await unlessAborted(scope.signal, bytes.more())) yield bytes.take(MiB);
}

/** For a scan whose batches only the calling thread can make. */
export function fedBy(
  batchesOf: (context: OperatorContext) => AsyncIterable<Batch>,
): Pick<ScanOperator, "sourceBytes" | "produce"> {
  return {
    sourceBytes: () => FEED_BYTES,
    produce: (context, _, target) => pushBatches(context, batchesOf(context), target),
  };
}

/** Growth, which the consumer can adopt, or else the minimum's block. The last batch must have been handed on. */
export async function reserveBatch({ reservation, sizing }: OperatorContext, bytes: number): Promise<Block> {
  if (bytes > sizing.batchBytes) return reservation.reserve(bytes, "one row of the input");
  // A block that is mostly empty is better copied than adopted.
  const growth = bytes > sizing.batchBytes / 2 ? reservation.tryReserve(sizing.batchBytes) : undefined;
  return growth ?? reservation.reserve(sizing.batchBytes, "a batch of the input");
}
