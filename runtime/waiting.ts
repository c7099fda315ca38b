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

/** Cuts long work on the calling thread into stretches. After a turn, the query may have stopped. */
export class Pace {
  readonly #signal: AbortSignal | undefined;
  #stretchStart = performance.now();

  /** @param signal has a turn throw if the query has stopped */
  constructor(signal?: AbortSignal) {
    this.#signal = signal;
  }

  owesTurn(now: number = performance.now()): boolean {
    return now - this.#stretchStart > MOST_MS_WITHOUT_TURN;
  }

  async giveTurn(): Promise<void> {
    await ownTurn();
    this.#signal?.throwIfAborted();
    this.#stretchStart = performance.now();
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
