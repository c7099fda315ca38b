import { type Batch, readColumn } from "../columns/batch.ts";
import type { RangeColumn } from "../columns/selection.ts";
import { storageOf } from "../columns/storage.ts";
import { withNulls } from "../columns/to-rows.ts";
import { valueReader } from "../columns/to-values.ts";
import { exactTypeName } from "../columns/type-names.ts";
import type { Member } from "../columns/types.ts";
import { SpillwayError } from "../errors/spillway-error.ts";
import { blockSize } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { copyRows } from "./batches/copy-rows.ts";
import type { Operator } from "./operator.ts";
import { CallerItems } from "./scan/caller/items.ts";
import { RowBatcher } from "./scan/objects/batcher.ts";
import type { Misfit } from "./scan/objects/encoders.ts";
import { describeValue } from "./scan/objects/kinds.ts";

interface FunctionCall {
  readonly function: (value: unknown) => unknown;
  readonly argument: number;
  /** The columns of the input that come before the result. */
  readonly kept: readonly number[];
  readonly result: Member;
}

/** A reader of strings decodes all of its rows at once. */
const ROWS_PER_READER = 1024;

function isPromise(value: unknown): value is PromiseLike<unknown> {
  return typeof value === "object" && value !== null && "then" in value && typeof value.then === "function";
}

function promiseError({ name }: Member, promise: PromiseLike<unknown>): SpillwayError {
  // Its rejection would otherwise end the process.
  promise.then(undefined, () => undefined);
  return new SpillwayError(
    "INVALID_QUERY",
    `The function of ${name} returned a promise, but must give its value at once. Do asynchronous work in a loop over rows().`,
  );
}

function misfitError({ name, type }: Member, { value, path }: Misfit): SpillwayError {
  const place = path.length > 1 ? ` at ${path.slice(1).join(".")}` : "";
  return new SpillwayError(
    "INVALID_INPUT",
    `The function of ${name} returned ${describeValue(value)}${place}, which does not fit ${exactTypeName(type)}. Return another value, or give map() another type.`,
  );
}

/** Adds a column of what the caller's function gives for each value that is not null. It runs on the calling thread. */
export function callFunctionOperator(input: Operator, call: FunctionCall): Operator {
  const { function: called, argument, kept, result } = call;
  const reader = valueReader(input.schema[argument], { largeIntegersAsBigints: true });
  const results = [{ name: "value", type: result.type }];

  function* resultsOf(machine: Machine, { block, rows }: Batch): Generator<{ value: unknown }> {
    const buffers = readColumn(machine, block.address, argument);
    for (let start = 0; start < rows; start += ROWS_PER_READER) {
      const end = Math.min(start + ROWS_PER_READER, rows);
      const read = withNulls(reader(machine, buffers, start, end), machine, buffers.validity);
      for (let row = start; row < end; row++) {
        const given = read(row);
        const value = given === null ? null : called(given);
        if (isPromise(value)) throw promiseError(result, value);
        yield { value };
      }
    }
  }

  /** The kept columns of `batch` from row `start` on, and beside them the `values` of those rows. */
  function sideBySide(batch: Batch, start: number, values: Batch): RangeColumn[] {
    return [
      ...kept.map((column) => ({
        column,
        storage: storageOf(input.schema[column]),
        batch: batch.block.address,
        start,
      })),
      { column: 0, storage: storageOf(result), batch: values.block.address, start: 0 },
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
        items = new CallerItems(resultsOf(context.scope.machine, batch));
        for await (const values of batcher.read(items)) {
          yield* copyRows(context, sideBySide(batch, start, values), values.rows);
          values.block.release();
          start += values.rows;
        }
        batch.block.release();
      }
      batcher.release();
    },
  };
}
