// Calls the caller's own function for each row. Its promises are awaited side by side, up to its concurrency, and the
// results keep the order of the rows.

import { type Batch, readColumn } from "../columns/batch.ts";
import type { RangeColumn } from "../columns/selection.ts";
import { withNulls } from "../columns/to-rows.ts";
import { valueReader } from "../columns/to-values.ts";
import { exactTypeName } from "../columns/type-names.ts";
import { type Member, storageOf } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { blockSize } from "../memory/sizes.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { copyRows } from "./batches.ts";
import type { Operator } from "./operator.ts";
import { CallerItems, type ItemCursor } from "./scan/caller/input.ts";
import type { Misfit } from "./scan/objects/encoders.ts";
import { describeValue } from "./scan/objects/encoders.ts";
import { RowBatcher } from "./scan/objects/source.ts";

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
class FunctionCalls implements ItemCursor {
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

interface FunctionCall {
  readonly function: FunctionInUse;
  readonly values: readonly number[];
  /** A row for which this is not true gives null, without a call. */
  readonly condition: number | undefined;
  /** The columns of the input that come before the result. */
  readonly kept: readonly number[];
  readonly result: Member;
}

/** A reader of strings decodes all of its rows at once. */
const ROWS_PER_READER = 1024;

function misfitError({ name, type }: Member, { value, path }: Misfit): SpillwayError {
  const place = path.length > 1 ? ` at ${path.slice(1).join(".")}` : "";
  return new SpillwayError(
    "INVALID_INPUT",
    `The function of ${name} returned ${describeValue(value)}${place}, which does not fit ${exactTypeName(type)}. Return another value, or declare another type.`,
  );
}

/** Adds a column of what the caller's function gives for each row. It runs on the calling thread. */
export function callFunctionOperator(input: Operator, call: FunctionCall): Operator {
  const { function: called, values, condition, kept, result } = call;
  const readers = [...values, ...(condition === undefined ? [] : [condition])].map((column) => ({
    column,
    reader: valueReader(input.schema[column], { largeIntegersAsBigints: true }),
  }));
  const results = [{ name: "value", type: result.type }];

  function callsOf({ machine, signal }: TaskScope, { block, rows }: Batch): FunctionCalls {
    let reads: ((row: number) => unknown)[] = [];
    let isReached: ((row: number) => unknown) | undefined;
    const argumentsOf = (row: number): unknown[] | undefined => {
      if (row % ROWS_PER_READER === 0) {
        const end = Math.min(row + ROWS_PER_READER, rows);
        reads = readers.map(({ column, reader }) => {
          const buffers = readColumn(machine, block.address, column);
          return withNulls(reader(machine, buffers, row, end), machine, buffers.validity);
        });
        if (condition !== undefined) isReached = reads.pop();
      }
      if (isReached && !isReached(row)) return undefined;
      const given = new Array<unknown>(reads.length);
      for (let place = 0; place < reads.length; place++) {
        given[place] = reads[place](row);
        if (given[place] === null && called.given.skipsNulls) return undefined;
      }
      return given;
    };
    return new FunctionCalls(called, rows, argumentsOf, signal);
  }

  /** The kept columns of `batch` from row `start` on, and beside them what was `made` of those rows. */
  function sideBySide(batch: Batch, start: number, made: Batch): RangeColumn[] {
    return [
      ...kept.map((column) => ({
        column,
        storage: storageOf(input.schema[column]),
        batch: batch.block.address,
        start,
      })),
      { column: 0, storage: storageOf(result), batch: made.block.address, start: 0 },
    ];
  }

  const schema = [...kept.map((column) => input.schema[column]), { name: result.name, type: result.type }];
  return {
    name: "Map",
    detail: result.name,
    schema,
    inputs: [input],
    minimumBytes: (sizing) => RowBatcher.minimumBytes(results, sizing) + blockSize(sizing.batchBytes),
    async *run(context, [batches]) {
      const batcher = await RowBatcher.open(context, {
        schema: results,
        given: new Map([["value", result.type]]),
        knownKeys: undefined,
        rowLimit: Infinity,
        explain: (misfit) => misfitError(result, misfit),
      });
      let items: CallerItems | undefined;
      context.scope.defer(() => items?.close());
      for await (const batch of batches) {
        let start = 0;
        items = new CallerItems(callsOf(context.scope, batch));
        for await (const made of batcher.read(items)) {
          yield* copyRows(context, sideBySide(batch, start, made), made.rows);
          made.block.release();
          start += made.rows;
        }
        batch.block.release();
      }
      batcher.release();
    },
  };
}
