// Tells plain objects from Arrow's record batches, where `engine.from` is given no format.

import { SpillwayError } from "../../../errors/spillway-error.ts";
import { LazyList } from "../../../io/compact-lists.ts";
import { total } from "../../../memory/sizes.ts";
import { type BatchStart, recordBatchSource } from "../arrow/data-source.ts";
import { isArrowBatch, isArrowTable } from "../arrow/objects.ts";
import { combineSources } from "../combine/combine-sources.ts";
import { describeValue, isRow } from "../objects/encoders.ts";
import { takeSample } from "../objects/inference.ts";
import { objectsSource, type RowStart } from "../objects/source.ts";
import type { GivenTypes, SourceOpener } from "../source.ts";
import { DATA_LABEL, type InputKind, isSequence, openCallerInput } from "./input.ts";

function notAccepted(found: string): SpillwayError {
  return new SpillwayError(
    "INVALID_QUERY",
    "engine.from takes an Arrow Table or RecordBatch; an array, iterable, async iterable or stream of plain " +
      'objects or RecordBatches; with a format, such as { format: "csv" }, a stream of bytes; or a function ' +
      `that returns any of these. ${found}.`,
  );
}

/** Too much for a slice, which counts all that it was cut from. */
function bytesOfWhole(data: unknown): number | undefined {
  const batches: unknown = isArrowTable(data) ? data.batches : isArrowBatch(data) ? [data] : data;
  if (!Array.isArray(batches)) return undefined;
  return total(batches, (batch) => (isArrowBatch(batch) ? batch.data.byteLength : 0));
}

/** The first item tells which. */
const ROWS_OR_BATCHES: InputKind<BatchStart | RowStart> = {
  toSequence(data) {
    if (isArrowTable(data)) return data.batches;
    if (isArrowBatch(data)) return [data];
    if (isSequence(data)) return data;
    throw notAccepted(`It was given ${describeValue(data)}`);
  },
  async readStart(items, data) {
    const first = await items.next();
    if (first.done) return isArrowTable(data) ? { schema: data.schema, first } : { rows: [] };
    if (isArrowBatch(first.value))
      return { schema: first.value.schema, first, wholeBytes: bytesOfWhole(data) };
    if (!isRow(first.value)) throw notAccepted(`Its first item is ${describeValue(first.value)}`);
    return Array.isArray(data) || data instanceof Set ? { all: data } : takeSample(first.value, items);
  },
};

/** The data itself, if it can be read only once. */
export function oneShotOf(data: unknown): object | undefined {
  const isWhole = Array.isArray(data) || data instanceof Set || isArrowTable(data) || isArrowBatch(data);
  return !isWhole && isSequence(data) ? data : undefined;
}

/** What is handed to `engine.from` without a format. */
export function callerDataSource(data: unknown, types: GivenTypes): SourceOpener {
  return {
    label: DATA_LABEL,
    oneShot: oneShotOf(data),
    async open(scope, memo) {
      const input = await openCallerInput(scope, data, ROWS_OR_BATCHES);
      const { start } = input;
      if ("schema" in start) {
        const batches = { label: DATA_LABEL, open: async () => recordBatchSource({ ...input, start }, memo) };
        const source = await combineSources(LazyList.of([batches]), types).open(scope, memo);
        return { ...source, wholeBytes: start.wholeBytes };
      }
      return objectsSource(scope, { ...input, start }, types);
    },
  };
}
