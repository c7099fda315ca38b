import type { Cursor } from "./scan/caller/items.ts";

/** How many answers may wait behind a slow one, for each call that may be unanswered. */
const BACKLOG = 4;

export interface CallersFunction {
  readonly run: (...values: unknown[]) => unknown;
  /** It is not called for a row with a null, which gives null. */
  readonly skipsNulls: boolean;
  /** The most calls of it that one query may leave unanswered. */
  readonly concurrency: number;
}

/** The caller's function in one query, whose operators share its concurrency. */
export class FunctionInUse {
  readonly given: CallersFunction;
  unanswered = 0;
  readonly #waiting: (() => void)[] = [];

  constructor(given: CallersFunction) {
    this.given = given;
  }

  nextAnswer(): Promise<void> {
    return new Promise((resolve) => this.#waiting.push(resolve));
  }

  noteAnswer(): void {
    this.unanswered--;
    for (const wake of this.#waiting.splice(0)) wake();
  }
}

interface Answer {
  readonly row: number;
  value: unknown;
  isKnown: boolean;
}

type Next = IteratorResult<{ value: unknown }>;

const DONE: Next = { done: true, value: undefined };

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof value === "object" && value !== null && "then" in value && typeof value.then === "function";
}

/** The function's results for the rows of a batch, in order. It calls ahead only while it waits for a promise. */
export class FunctionCalls implements Cursor {
  readonly #function: FunctionInUse;
  readonly #rows: number;
  readonly #argumentsOf: (row: number) => unknown[] | undefined;
  readonly #signal: AbortSignal;
  readonly #answers: Answer[] = [];
  #rowsAsked = 0;
  #rowsGiven = 0;
  #failure: { readonly reason: unknown } | undefined;
  #isStopped = false;

  /** @param argumentsOf is asked for each row in turn, and is unset for one that gives null without a call */
  constructor(
    called: FunctionInUse,
    rows: number,
    argumentsOf: (row: number) => unknown[] | undefined,
    signal: AbortSignal,
  ) {
    this.#function = called;
    this.#rows = rows;
    this.#argumentsOf = argumentsOf;
    this.#signal = signal;
  }

  next(): Next | Promise<Next> {
    const { given, unanswered } = this.#function;
    const row = this.#rowsAsked;
    if (row === this.#rowsGiven && row < this.#rows && unanswered < given.concurrency) {
      // A value that comes at once need not queue.
      const value = this.#callNext();
      if (!isPromise(value)) return this.#give(value);
      this.#queue(row, value);
    }
    return this.#take() ?? this.#wait();
  }

  stop(): void {
    this.#isStopped = true;
  }

  async #wait(): Promise<Next> {
    for (;;) {
      await this.#function.nextAnswer();
      // The batch's block may be another's by now.
      if (this.#isStopped || this.#signal.aborted) return DONE;
      const next = this.#take();
      if (next) return next;
    }
  }

  /** Unset if the next row's answer is still to come. */
  #take(): Next | undefined {
    if (this.#failure) throw this.#failure.reason;
    if (this.#rowsGiven === this.#rows) return DONE;
    const answers = this.#answers;
    const { concurrency } = this.#function.given;
    while (
      !this.#isReady() &&
      this.#rowsAsked < this.#rows &&
      this.#function.unanswered < concurrency &&
      answers.length < BACKLOG * concurrency
    )
      this.#queue(this.#rowsAsked, this.#callNext());
    if (!this.#isReady()) return undefined;
    return this.#give(answers.at(0)?.row === this.#rowsGiven ? answers.shift()?.value : undefined);
  }

  #give(value: unknown): Next {
    this.#rowsGiven++;
    return { done: false, value: { value } };
  }

  #isReady(): boolean {
    const first = this.#answers.at(0);
    return this.#rowsGiven < this.#rowsAsked && (first?.row !== this.#rowsGiven || first.isKnown);
  }

  #callNext(): unknown {
    const values = this.#argumentsOf(this.#rowsAsked++);
    const { run } = this.#function.given;
    return values && run(...values);
  }

  /** A row with no value takes no place, so rows that the call does not reach cannot hold back those that it does. */
  #queue(row: number, value: unknown): void {
    if (value === undefined) return;
    const answer = { row, value, isKnown: !isPromise(value) };
    this.#answers.push(answer);
    if (answer.isKnown) return;
    this.#function.unanswered++;
    Promise.resolve(value).then(
      (result) => {
        answer.value = result;
        answer.isKnown = true;
        this.#function.noteAnswer();
      },
      (reason: unknown) => {
        this.#failure ??= { reason };
        this.#function.noteAnswer();
      },
    );
  }
}
