import { type Batch, readColumn } from "../columns/batch.ts";
import type { RangeColumn } from "../columns/selection.ts";
import { storageOf } from "../columns/storage.ts";
import { withNulls } from "../columns/to-rows.ts";
import { valueReader } from "../columns/to-values.ts";
import { exactTypeName } from "../columns/type-names.ts";
import type { Member } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { blockSize } from "../memory/sizes.ts";
import type { TaskScope } from "../runtime/task-scope.ts";
import { copyRows } from "./batches/copy-rows.ts";
import { FunctionCalls, type FunctionInUse } from "./function-calls.ts";
import type { Operator } from "./operator.ts";
import { CallerItems } from "./scan/caller/items.ts";
import { RowBatcher } from "./scan/objects/batcher.ts";
import type { Misfit } from "./scan/objects/encoders.ts";
import { describeValue } from "./scan/objects/kinds.ts";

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
