// Takes the batches of a running query, and gives them to a sink or to the caller, as objects or as Arrow.

import type { RecordBatch } from "apache-arrow";
import { exportArrays } from "../../columns/arrow-layout.ts";
import type { Batch } from "../../columns/batch.ts";
import { type Row, rowReader } from "../../columns/to-rows.ts";
import type { RowOptions } from "../../columns/to-values.ts";
import type { Schema } from "../../columns/types.ts";
import type { OperatorContext, Sizing } from "../../operators/operator.ts";
import { exportInScratch, exportMinimumBytes } from "../../operators/output/arrow-export.ts";
import type { ResultSink } from "../../operators/output/sink.ts";
import { ONLY_INSPECTED } from "../../operators/scan/source.ts";
import { importLazily, OPEN_AT_ONCE } from "../../runtime/import-lazily.ts";
import { Pace } from "../../runtime/waiting.ts";
import type { PhysicalPlan } from "../physical/lowering.ts";
import type { Execution } from "./execution.ts";
import { drain, type QueryRun, results } from "./query-run.ts";
import type { QueryStats } from "./stats.ts";

/** A result that arrives piece by piece. Each loop over it runs the query anew. */
export interface ResultStream<Item> extends AsyncIterable<Item> {
  /** Set once a loop has ended, whether at the last item or by `break`. */
  readonly stats: QueryStats | undefined;
}

interface Conversion<Item> {
  minimumBytes(sizing: Sizing): number;
  /**
   * Copies a batch out of the pool, lazily and in pieces, so that the caller's heap holds little of it. It releases
   * the batch before it gives the last piece, since the caller may stall there.
   */
  convert(context: OperatorContext, batch: Batch): Pending<Iterable<readonly Item[]>>;
}

type Pending<Result> = Result | Promise<Result>;

export type Converter<Item> = (schema: Schema) => Promise<Conversion<Item>>;

/** Plans the query. It reads rows only to confirm types that were inferred, and uses up no source. */
export async function inspectPlan<Result>(
  run: QueryRun,
  purpose: "plan" | "schema",
  inspect: (execution: Execution, plan: PhysicalPlan) => Promise<Result>,
): Promise<Result> {
  const { execution, result } = await run.begin(purpose, inspect);
  await run.finish(execution, ONLY_INSPECTED);
  return result;
}

/** Where a result goes. */
interface Destination {
  /** The caller sees what is written at once, so the query cannot start again after that. */
  readonly isStream: boolean;
  sinkFor(schema: Schema): Promise<ResultSink>;
}

export function runInto(run: QueryRun, { isStream, sinkFor }: Destination): Promise<QueryStats> {
  return run.complete(isStream ? "stream" : "whole", async (execution, plan) =>
    drain(execution, plan, await sinkFor(plan.root.schema)),
  );
}

interface Pieces<Item> {
  readonly pieces: AsyncGenerator<readonly Item[]>;
  stats(): QueryStats;
}

async function startPieces<Item>(
  execution: Execution,
  plan: PhysicalPlan,
  converter: Converter<Item>,
): Promise<Pieces<Item>> {
  const { signal } = execution.scope;
  const { minimumBytes, convert } = await converter(plan.root.schema);
  const { batches, contexts, stats } = await execution.start(plan, { name: "Result", minimumBytes });
  async function* pieces(): AsyncGenerator<readonly Item[]> {
    // A batch has many pieces, and several batches may be ready, so nothing else need ever wait here.
    const pace = new Pace();
    for (;;) {
      const next = await execution.unlessStopped(batches.next());
      if (next.done) return;
      if (pace.owesTurn()) await pace.giveTurn();
      signal.throwIfAborted();
      const converted = await convert(contexts[contexts.length - 1], next.value);
      signal.throwIfAborted();
      for (const piece of converted) {
        execution.callerHasTurn(true);
        yield piece;
        execution.callerHasTurn(false);
        if (pace.owesTurn()) await pace.giveTurn();
        signal.throwIfAborted();
      }
      next.value.block.release();
    }
  }
  return { pieces: pieces(), stats };
}

export function collect<Item>(
  run: QueryRun,
  converter: Converter<Item>,
): Promise<{ schema: Schema; items: Item[] }> {
  return run.complete("whole", async (execution, plan) => {
    const items: Item[] = [];
    for await (const piece of (await startPieces(execution, plan, converter)).pieces) items.push(...piece);
    return { schema: plan.root.schema, items };
  });
}

/** An iterator that nobody can reach will never be pulled or closed, so its query is ended for it. */
const dropped = new FinalizationRegistry<AsyncGenerator<unknown, undefined>>((pieces) => {
  void Promise.allSettled([pieces.return(undefined)]);
});

function iterateUntilDropped<Item>(pieces: AsyncGenerator<Piece<Item>, undefined>): AsyncIterator<Item> {
  const iterator = new ItemIterator(pieces);
  dropped.register(iterator, pieces);
  results.add(iterator);
  return iterator;
}

export function stream<Item>(newRun: () => QueryRun, converter: Converter<Item>): ResultStream<Item> {
  async function* runOnce(): AsyncGenerator<Piece<Item>, undefined> {
    const run = newRun();
    const { execution, result: started } = await run.begin("stream", async (attempt, plan) => {
      const { pieces, stats } = await startPieces(attempt, plan, converter);
      return { pieces, stats, first: await pieces.next() };
    });
    try {
      for (let next = started.first; !next.done; next = await started.pieces.next()) {
        yield { items: next.value, signal: execution.scope.signal };
      }
      run.progress.finish();
    } finally {
      result.stats = started.stats();
      await execution.stop();
    }
  }
  const result = {
    stats: undefined as QueryStats | undefined,
    [Symbol.asyncIterator]: (): AsyncIterator<Item> => iterateUntilDropped(runOnce()),
  };
  results.add(result);
  return result;
}

// The conversions: to plain objects, and to Arrow.

/** Few enough to die young, which keeps the heap small while rows stream. */
const PIECE = { rows: 1024, values: 16_384 };

export function toRows(options: RowOptions): Converter<Row> {
  return async (schema) => {
    const read = rowReader(schema, options);
    const pieceRows = Math.min(PIECE.rows, Math.ceil(PIECE.values / schema.length));
    return {
      minimumBytes: () => 0,
      *convert({ scope }, { block, rows }) {
        for (let start = 0; start < rows; start += pieceRows) {
          const end = Math.min(start + pieceRows, rows);
          const piece = read(scope.machine, block.address, start, end);
          if (end === rows) block.release();
          yield piece;
        }
      },
    };
  };
}

/** apache-arrow takes 90 ms and 19 MiB to load, so only callers who want its objects pay for it. */
export function loadArrow(): Promise<typeof import("../../columns/to-arrow.ts")> {
  return importLazily(() => import("../../columns/to-arrow.ts"), OPEN_AT_ONCE.arrow);
}

export const toRecordBatches: Converter<RecordBatch> = async (schema) => {
  const { toRecordBatch } = await loadArrow();
  return {
    minimumBytes: (sizing) => exportMinimumBytes(schema, sizing),
    async convert(context, { block, rows }) {
      const { result, scratch } = await exportInScratch(context, schema, (extent) => {
        const arrays = exportArrays(context.scope.machine, schema, block.address, extent);
        return typeof arrays === "number" ? arrays : toRecordBatch(schema, rows, arrays);
      });
      scratch.release();
      block.release();
      return [[result]];
    },
  };
};

interface Piece<Item> {
  readonly items: readonly Item[];
  /** No more of them are handed out once this has aborted. */
  readonly signal: AbortSignal;
}

/**
 * Behaves as a generator that yields each item of each piece. An item that is at hand costs one promise
 * here, where a generator takes several.
 */
export class ItemIterator<Item> implements AsyncIterableIterator<Item> {
  readonly #pieces: AsyncGenerator<Piece<Item>, undefined>;
  #piece: Piece<Item> | undefined;
  #index = 0;
  /** The newest call that has not been answered. Calls are answered in order. */
  #waiting: Promise<unknown> | undefined;

  constructor(pieces: AsyncGenerator<Piece<Item>, undefined>) {
    this.#pieces = pieces;
  }

  [Symbol.asyncIterator](): this {
    return this;
  }

  next(): Promise<IteratorResult<Item>> {
    const piece = this.#piece;
    if (!this.#waiting && piece && this.#index < piece.items.length && !piece.signal.aborted) {
      return Promise.resolve({ value: piece.items[this.#index++], done: false });
    }
    return this.#inTurn(() => this.#pull());
  }

  return(value?: unknown): Promise<IteratorResult<Item>> {
    return this.#inTurn(async () => {
      await this.#end();
      return { value: await value, done: true };
    });
  }

  throw(error: unknown): Promise<IteratorResult<Item>> {
    return this.#inTurn(() => this.#fail(error));
  }

  async #pull(): Promise<IteratorResult<Item>> {
    while (!this.#piece || this.#index === this.#piece.items.length) {
      this.#piece = undefined;
      const next = await this.#pieces.next();
      if (next.done) return next;
      this.#piece = next.value;
      this.#index = 0;
    }
    const { items, signal } = this.#piece;
    return signal.aborted ? this.#fail(signal.reason) : { value: items[this.#index++], done: false };
  }

  async #end(): Promise<void> {
    this.#piece = undefined;
    await this.#pieces.return(undefined);
  }

  async #fail(error: unknown): Promise<never> {
    await this.#end();
    throw error;
  }

  #inTurn(answer: () => Promise<IteratorResult<Item>>): Promise<IteratorResult<Item>> {
    const result = (this.#waiting ? this.#waiting.then(answer, answer) : answer()).finally(() => {
      if (this.#waiting === result) this.#waiting = undefined;
    });
    this.#waiting = result;
    return result;
  }
}
