import { batchBytesFor } from "../../columns/batch-size.ts";
import { storagesOf } from "../../columns/storage.ts";
import { exactTypeName } from "../../columns/type-names.ts";
import type { Schema } from "../../columns/types.ts";
import type { TaskScope } from "../../runtime/task-scope.ts";
import { fedBy } from "./caller/fed-scan.ts";
import { type CallerInput, DATA_LABEL } from "./caller/input.ts";
import { CallerItems } from "./caller/items.ts";
import { type BatcherSetting, RowBatcher } from "./objects/batcher.ts";
import { misfitError } from "./objects/errors.ts";
import { RowInference } from "./objects/inference.ts";
import type { Sample } from "./objects/sample.ts";
import { type GivenTypes, readableFields, type Scan, type Source } from "./source.ts";

/** All the rows of an array or a set, which are left where they are, or else the first of a stream. */
export type RowStart = { readonly all: readonly unknown[] | ReadonlySet<unknown> } | Sample;

/** A guess, for sizing batches. */
const STRING_BYTES_PER_COLUMN = 16;

function estimateSize(start: RowStart, schema: Schema): Pick<Scan, "estimatedBytes" | "estimatedRows"> {
  if (!("all" in start)) return { estimatedBytes: undefined };
  const rows = "size" in start.all ? start.all.size : start.all.length;
  const stringBytes = rows * schema.length * STRING_BYTES_PER_COLUMN;
  return { estimatedBytes: batchBytesFor(storagesOf(schema), rows, stringBytes), estimatedRows: rows };
}

async function infer(scope: TaskScope, rows: Iterable<unknown>, given: GivenTypes): Promise<RowInference> {
  const inference = new RowInference(given);
  const items = new CallerItems(rows);
  scope.defer(() => items.close());
  await items.feed((row) => {
    inference.addRow(row);
    return true;
  });
  scope.signal.throwIfAborted();
  return inference;
}

function explainer(inference: RowInference, schema: Schema, given: GivenTypes): BatcherSetting["explain"] {
  return (misfit, row, number) => {
    const name = String(misfit.path[0]);
    const known = schema.find((field) => field.name === name)?.type;
    const needed = inference.typeWith(name, row[name]);
    const wider = known && exactTypeName(known) === exactTypeName(needed) ? undefined : needed;
    return misfitError(number, misfit, { name, isGiven: given.has(name), wider });
  };
}

/** The caller's plain objects. An array's types are inferred from all its rows, so it is never read again. */
export async function objectsSource(
  scope: TaskScope,
  { start, claim }: CallerInput<RowStart>,
  given: GivenTypes,
): Promise<Source> {
  const firstRows = "all" in start ? start.all : start.rows;
  const inference = await infer(scope, firstRows, given);
  const { columns } = inference;
  return {
    columns,
    mayHaveMoreColumns: "rows" in start,
    wholeBytes: "rows" in start ? start.wholeBytes : undefined,
    whyText: async (column) => inference.whyText(columns[column].name),
    async scan({ columns: requested, wantsAllColumns, rowLimit }) {
      if (wantsAllColumns) inference.checkWidth();
      const schema = readableFields(columns, requested);
      const knownKeys = wantsAllColumns ? new Set(columns.map(({ name }) => name)) : undefined;
      const setting = { schema, given, knownKeys, rowLimit, explain: explainer(inference, schema, given) };
      return {
        name: "Scan",
        detail: DATA_LABEL,
        schema,
        inputs: [],
        ...estimateSize(start, schema),
        minimumBytes: (sizing) => RowBatcher.minimumBytes(schema, sizing),
        ...fedBy(async function* (context) {
          const rest = claim(context.scope);
          const batcher = await RowBatcher.open(context, setting);
          const first = new CallerItems(firstRows);
          context.scope.defer(() => first.close());
          yield* batcher.read(first);
          if ("rows" in start && !batcher.hasAllRows) {
            if (start.failure) throw start.failure.thrown;
            yield* batcher.read(rest);
          }
          batcher.release();
        }),
      };
    },
  };
}
