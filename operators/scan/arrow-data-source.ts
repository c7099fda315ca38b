import { isDeepStrictEqual } from "node:util";
import type { Batch } from "../../columns/batch.ts";
import { exactTypeName } from "../../columns/type-names.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { ArrowSchema } from "../../formats/arrow/arrow-schema.ts";
import { type ArrowColumn, mapSchema } from "../../formats/arrow/arrow-types.ts";
import type { InputArray } from "../../formats/arrow/input-array.ts";
import { checkRows } from "../../formats/arrow/validate.ts";
import { type InPlaceImport, readInPlace } from "./arrow/in-place.ts";
import { ObjectDictionaries } from "./arrow/object-dictionaries.ts";
import { inputArrayOf, isArrowBatch } from "./arrow/objects.ts";
import { type ArrowRead, arrowSource, readable } from "./arrow/scan.ts";
import { type CallerInput, DATA_LABEL } from "./caller/input.ts";
import type { CallerItems } from "./caller/items.ts";
import type { Source, SourceMemo } from "./source.ts";

export interface BatchStart {
  readonly schema: ArrowSchema;
  readonly first: IteratorResult<unknown>;
  readonly wholeBytes?: number | undefined;
}

/** All that must be the same in every batch. The encoding need not be. */
function identityOf(column: ArrowColumn | undefined): unknown {
  return column && "type" in column ? [column.name, column.type] : column;
}

function describe(column: ArrowColumn | undefined): string {
  if (column === undefined) return "no column";
  if (!("type" in column)) return `${JSON.stringify(column.name)} (${column.unsupported})`;
  const { type } = column;
  const zone = type.kind === "timestamp" ? `, ${type.timezone ?? "no time zone"}` : "";
  return `${JSON.stringify(column.name)} (${exactTypeName(type)}${zone})`;
}

function checkSameSchema(
  expected: readonly ArrowColumn[],
  found: readonly ArrowColumn[],
  number: number,
): void {
  for (let column = 0; column < Math.max(expected.length, found.length); column++) {
    if (isDeepStrictEqual(identityOf(found[column]), identityOf(expected[column]))) continue;
    throw new SpillwayError(
      "INVALID_INPUT",
      `Batch ${number} of ${DATA_LABEL} has ${describe(found[column])} where the first has ` +
        `${describe(expected[column])}. Give every batch the same schema.`,
    );
  }
}

async function* readBatches(
  { columns, request, datesHaveTimes }: ArrowRead,
  inPlace: InPlaceImport,
  first: BatchStart["first"],
  items: CallerItems,
): AsyncIterable<Batch> {
  const { context } = inPlace;
  const dictionaries = new ObjectDictionaries(inPlace);
  for (let item = first, number = 1; !item.done; item = await context.waitForCaller(items.next()), number++) {
    const batch = item.value;
    if (!isArrowBatch(batch)) {
      throw new SpillwayError(
        "INVALID_INPUT",
        `Item ${number} of ${DATA_LABEL} is not a RecordBatch, as the first is.`,
      );
    }
    const own = mapSchema(batch.schema, datesHaveTimes);
    checkSameSchema(columns, own, number);
    const arrays: InputArray[] = [];
    for (const column of request.columns) {
      const { name, format } = readable(own[column]);
      const data = batch.data.children.at(column);
      await dictionaries.update(name, format, data);
      const array = inputArrayOf(context.scope.machine, name, format, data);
      checkRows(array, batch.data.length);
      arrays.push(array);
    }
    yield* inPlace.batchesOf(arrays, batch.data.length);
  }
}

/** Arrow tables and record batches in the caller's memory, copied into the pool a batch at a time. */
export function recordBatchSource(
  { start, claim, canBeReadAgain }: CallerInput<BatchStart>,
  memo: SourceMemo,
): Source {
  return arrowSource({
    label: DATA_LABEL,
    schema: start.schema,
    memo,
    canBeReadAgain,
    read: (read) =>
      readInPlace(read, 0, (inPlace) =>
        readBatches(read, inPlace, start.first, claim(inPlace.context.scope)),
      ),
  });
}
