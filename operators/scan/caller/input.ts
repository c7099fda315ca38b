import { SpillwayError } from "../../../errors/spillway-error.ts";
import type { TaskScope } from "../../../runtime/task-scope.ts";
import { unlessAborted } from "../../../runtime/unless-aborted.ts";
import { ONLY_INSPECTED, ReadAgain } from "../source.ts";
import { CallerItems, isSequence, isTaken, type Sequence } from "./items.ts";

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
