// The words of shared memory through which a pipeline's tasks claim morsels, count rows, and are told to come back.

/** A task that holds no morsel is after all those that do. */
export const NO_MORSEL = 2 ** 31 - 1;

/** Bits of a task's flags. */
export const COME_BACK = 1;
export const RETIRE = 2;

const NEXT_MORSEL = 0;
const IS_WATCHED = 1;
const IS_OVER = 2;
/** Each task's words begin a cache line of their own. */
const LINE_WORDS = 16;
const FLAGS = 0;
const MORSEL = 1;
const ROWS = 2;

/** What the driver and the tasks of one pipeline tell each other without a message. */
export class PipelineState {
  readonly buffer: SharedArrayBuffer;
  readonly #words: Int32Array;
  readonly #counts: Float64Array;
  readonly #taskWords: number;

  /** @param from the number of tasks, or the buffer of the same state on another thread */
  constructor(parts: number, from: number | SharedArrayBuffer) {
    this.#taskWords = Math.ceil((ROWS + 2 * parts) / LINE_WORDS) * LINE_WORDS;
    this.buffer = typeof from === "number" ? new SharedArrayBuffer(4 * this.#wordOf(from, 0)) : from;
    this.#words = new Int32Array(this.buffer);
    this.#counts = new Float64Array(this.buffer);
  }

  get nextMorsel(): number {
    return Atomics.load(this.#words, NEXT_MORSEL);
  }

  /** No task may be running. */
  set nextMorsel(morsel: number) {
    Atomics.store(this.#words, NEXT_MORSEL, morsel);
  }

  claimMorsel(): number {
    return Atomics.add(this.#words, NEXT_MORSEL, 1);
  }

  /** Succeeds only if that morsel is the next. */
  tryClaim(morsel: number): boolean {
    return Atomics.compareExchange(this.#words, NEXT_MORSEL, morsel, morsel + 1) === morsel;
  }

  /** Something waits for a morsel to end, so a task that moves on must say so. */
  get isWatched(): boolean {
    return Atomics.load(this.#words, IS_WATCHED) !== 0;
  }

  set isWatched(value: boolean) {
    Atomics.store(this.#words, IS_WATCHED, Number(value));
  }

  get isOver(): boolean {
    return Atomics.load(this.#words, IS_OVER) !== 0;
  }

  end(): void {
    Atomics.store(this.#words, IS_OVER, 1);
  }

  flagsOf(task: number): number {
    return Atomics.load(this.#words, this.#wordOf(task, FLAGS));
  }

  raise(task: number, flags: number): void {
    Atomics.or(this.#words, this.#wordOf(task, FLAGS), flags);
  }

  lower(task: number, flags: number): void {
    Atomics.and(this.#words, this.#wordOf(task, FLAGS), ~flags);
  }

  /** The task has handed on all of its rows that come before this morsel. */
  morselOf(task: number): number {
    return Atomics.load(this.#words, this.#wordOf(task, MORSEL));
  }

  setMorsel(task: number, morsel: number): void {
    Atomics.store(this.#words, this.#wordOf(task, MORSEL), morsel);
  }

  /** The rows that a part has given, in all the tasks that have had this number. */
  rowsOf(task: number, part: number): number {
    return this.#counts[this.#wordOf(task, ROWS) / 2 + part];
  }

  addRows(task: number, part: number, rows: number): void {
    this.#counts[this.#wordOf(task, ROWS) / 2 + part] += rows;
  }

  #wordOf(task: number, word: number): number {
    return LINE_WORDS + task * this.#taskWords + word;
  }
}
