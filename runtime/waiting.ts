// Ways to wait on the calling thread. What only that can do, such as planning, taking the caller's objects and making
// rows, goes at a `Pace`, so that the host's event loop is never held up for long.

import { setImmediate as nextTurn } from "node:timers/promises";
import { onAbort } from "../memory/on-abort.ts";

/** How long work on the calling thread may keep the host's timers, requests and aborts waiting. */
const MOST_MS_WITHOUT_TURN = 4;

let lastTurn: Promise<void> = Promise.resolve();

/** Resolves in a turn of the event loop that no other query is given, so their delays do not add up. */
export function ownTurn(): Promise<void> {
  lastTurn = lastTurn.then(() => nextTurn());
  return lastTurn;
}

/** Cuts long work on the calling thread into time slices. After a turn, the query may have stopped. */
export class Pace {
  readonly #signal: AbortSignal | undefined;
  #sliceStart = performance.now();

  /** @param signal has a turn throw if the query has stopped */
  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  owesTurn(now: number = performance.now()): boolean {
    return now - this.#sliceStart > MOST_MS_WITHOUT_TURN;
  }

  async giveTurn(): Promise<void> {
    await ownTurn();
    this.#signal?.throwIfAborted();
    this.#sliceStart = performance.now();
  }

  async giveTurnIfOwed(): Promise<void> {
    if (this.owesTurn()) await this.giveTurn();
  }
}

/** Calls `step` with each item in turn, at a pace that leaves the event loop free. */
export async function forEachPaced<Item>(
  items: Iterable<Item>,
  signal: AbortSignal,
  step: (item: Item) => void,
): Promise<void> {
  const pace = new Pace(signal);
  for (const item of items) {
    step(item);
    if (pace.owesTurn()) await pace.giveTurn();
  }
}

/** For an answer from the caller's own code, which may never come. */
export function unlessAborted<Result>(
  signal: AbortSignal | undefined,
  answer: Promise<Result>,
): Promise<Result> {
  if (signal === undefined) return answer;
  return new Promise((resolve, reject) => {
    const stopListening = onAbort(signal, () => reject(signal.reason));
    answer.then(resolve, reject).finally(stopListening);
    if (signal.aborted) {
      stopListening();
      reject(signal.reason);
    }
  });
}

/** Waits for conditions on some state, which are tested anew whenever its owner says that it has changed. */
export class Conditions {
  #waiting: { readonly holds: () => boolean; readonly resolve: () => void }[] = [];

  until(holds: () => boolean): Promise<void> | undefined {
    return holds() ? undefined : new Promise((resolve) => this.#waiting.push({ holds, resolve }));
  }

  review(): void {
    this.#waiting = this.#waiting.filter(({ holds, resolve }) => {
      const isMet = holds();
      if (isMet) resolve();
      return !isMet;
    });
  }
}
