// How far a scan of text has come, in memory that its tasks share. Only the task that holds the baton moves it on.

/** The places of its numbers. Where the next chunk begins: its input, its position in that text, and its line. */
export const INPUT = 0;
export const POSITION = 1;
export const LINE = 2;
export const MORSEL = 3;
/** Set once the rest of this input has to come by way of the calling thread. */
export const IS_STREAMED = 4;
/** Until this morsel one task does all, since the input may be short, or have more long rows. */
export const SHARED_FROM = 5;
/** Under a limit there is one task, which counts these down. */
export const ROWS_LEFT = 6;
/** The calling thread raises it when a parser has learned something that tasks should know. */
export const EDITION = 7;
const BATON = 8;

/** A task that waits for the baton looks this often whether it is wanted elsewhere. */
const BATON_WAIT_MS = 2;

export type Cursor = Float64Array;

export function newCursor(rowLimit: number): Cursor {
  const cursor = new Float64Array(new SharedArrayBuffer((BATON + 1) * Float64Array.BYTES_PER_ELEMENT));
  [cursor[LINE], cursor[SHARED_FROM], cursor[ROWS_LEFT]] = [1, 2, rowLimit];
  return cursor;
}

export function beginNextInput(cursor: Cursor): void {
  cursor[INPUT]++;
  [cursor[POSITION], cursor[LINE], cursor[IS_STREAMED]] = [0, 1, 0];
}

export function isAtEnd(cursor: Cursor, inputs: number): boolean {
  return cursor[INPUT] === inputs || cursor[ROWS_LEFT] === 0;
}

export class Baton {
  readonly #word: Int32Array;

  constructor({ buffer }: Cursor) {
    this.#word = new Int32Array(buffer, BATON * Float64Array.BYTES_PER_ELEMENT, 1);
  }

  /** Where another task has it, this waits a little for that. */
  tryTake(): boolean {
    Atomics.wait(this.#word, 0, 1, BATON_WAIT_MS);
    return Atomics.compareExchange(this.#word, 0, 0, 1) === 0;
  }

  pass(): void {
    Atomics.store(this.#word, 0, 0);
    Atomics.notify(this.#word, 0, 1);
  }
}
