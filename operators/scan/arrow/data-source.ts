// Reads apache-arrow's tables and record batches from the caller's memory.

import { isDeepStrictEqual } from "node:util";
import type { Batch } from "../../../columns/batch.ts";
import { exactTypeName } from "../../../columns/type-names.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import {
  type ArrayFormat,
  type ArrowSchema,
  formatsIn,
  type IndexFormat,
} from "../../../formats/arrow/array-format.ts";
import { type ArrowColumn, mapSchema } from "../../../formats/arrow/arrow-types.ts";
import type { InputArray } from "../../../formats/arrow/input-array.ts";
import { checkRows } from "../../../formats/arrow/locate-arrays.ts";
import { type CallerInput, type CallerItems, DATA_LABEL } from "../caller/input.ts";
import type { SourceMemo, TableSource } from "../source.ts";
import { type ArrowData, inputArrayOf, isArrowBatch } from "./objects.ts";
import { type ArrowRead, arrowSource, type InPlaceImport, readable, readInPlace } from "./scan.ts";

/** Brings the dictionaries of apache-arrow's arrays into the pool, unless they are there already. */
class ObjectDictionaries {
  readonly #inPlace: InPlaceImport;
  /** By id: the chunks that are in the pool. */
  readonly #known = new Map<number, readonly ArrowData[]>();

  constructor(inPlace: InPlaceImport) {
    this.#inPlace = inPlace;
  }

  /** Those of an array and of all below it. */
  async update(name: string, format: ArrayFormat, data: ArrowData | undefined): Promise<void> {
    if (format.kind === "indices") await this.#import(name, format, [...(data?.dictionary?.data ?? [])]);
    if (!("children" in format)) return;
    for (const [index, child] of format.children.entries())
      await this.update(name, child, data?.children?.[index]);
  }

  async #import(
    name: string,
    { dictionaryId: id, entries: format }: IndexFormat,
    chunks: ArrowData[],
  ): Promise<void> {
    const { context, importer } = this.#inPlace;
    const known = this.#known.get(id) ?? [];
    let done = known.every((chunk, index) => chunk === chunks[index]) ? known.length : 0;
    if (done === 0) importer.dropDictionary(id);
    // Entries that are themselves encoded may have other dictionaries in each chunk.
    const step = formatsIn(format).some(({ kind }) => kind === "indices") ? 1 : chunks.length;
    for (; done < chunks.length; done += step) {
      await this.update(name, format, chunks[done]);
      const entries = chunks
        .slice(done, done + step)
        .map((chunk) => inputArrayOf(context.scope.machine, name, format, chunk));
      await this.#inPlace.setDictionary({ id, isDelta: done > 0, entries });
    }
    this.#known.set(id, chunks);
  }
}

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
): TableSource {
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
