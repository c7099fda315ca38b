import { bitmapBytes } from "../../columns/batch-size.ts";
import { widthOf } from "../../columns/storage.ts";
import { WIDE_DECIMAL_BYTES } from "../../columns/types.ts";
import {
  type FlatFormat,
  type IndexFormat,
  storageOfFormat,
  storedFormat,
  type WideFormat,
} from "./array-format.ts";
import { type FlatArray, isFlatArray } from "./import-values.ts";
import { flatArrayInPool, type InputArray } from "./input-array.ts";
import { NO_BUFFER } from "./locate-arrays.ts";
import { malformedColumn, tooManyDigits } from "./malformed.ts";
import { stageLists, stageStructs, stageUnions } from "./stage-nested.ts";
import { stageViews } from "./stage-views.ts";
import type { ArrayRows, Staging } from "./staging.ts";
import { readOffset } from "./validate.ts";

const INDEX_BYTES = 4;

/** The rows as they now lie in the staging area, at `values`. */
function converted(
  { machine }: Staging,
  { array, rows }: ArrayRows,
  format: FlatFormat & { width: number },
  { validity, values }: { validity: number; values: number },
): ArrayRows<FlatArray> {
  const buffers = {
    validity: { offset: validity, length: validity && bitmapBytes(rows) },
    offsets: NO_BUFFER,
    values: { offset: values, length: rows * format.width },
  };
  return { array: flatArrayInPool(machine, array.name, format, rows, buffers), start: 0, rows };
}

function stageDecimals(
  staging: Staging,
  part: ArrayRows,
  { width, fitWidth, storage, range }: WideFormat,
): number {
  const toWidth = widthOf(storage) || WIDE_DECIMAL_BYTES;
  const validity = staging.loadValidity(part);
  const from = staging.load(part, "values", width);
  const values = staging.take(part.rows * toWidth);
  if (!staging.machine.kernels.resizeIntegers(values, toWidth, from, width, fitWidth, validity, part.rows)) {
    throw tooManyDigits(part.array.name);
  }
  return staging.flatBatch(
    converted(staging, part, { kind: "fixed", width: toWidth, storage, range }, { validity, values }),
  );
}

/** The number of the run that a row is in. */
function findRun(staging: Staging, ends: InputArray, width: number, row: number): number {
  const end = staging.take(width);
  let [low, high] = [0, ends.rows];
  while (low < high) {
    const middle = Math.floor((low + high) / 2);
    ends.read("values", middle * width, width, end);
    if (readOffset(staging.machine.view, end, width) > row) high = middle;
    else low = middle + 1;
  }
  return low;
}

/** The values of the runs serve as a dictionary. */
function stageRuns(staging: Staging, part: ArrayRows): number {
  const { array, start, rows } = part;
  const [ends, runValues] = array.children;
  const width = widthOf(storageOfFormat(ends.format));
  const first = findRun(staging, ends, width, start);
  const most = Math.min(rows, ends.rows - first);
  const loaded = staging.load({ array: ends, start: first, rows: most }, "values", width);
  const indices = staging.take(rows * INDEX_BYTES);
  const runs = staging.machine.kernels.expandRunEnds(indices, loaded, width, most, start, rows);
  if (runs === 0 || ends.nullCount > 0)
    throw malformedColumn(array.name, "has runs that do not cover its rows in order");
  const entries = stageArray(staging, { array: runValues, start: first, rows: runs });
  const format: IndexFormat = {
    kind: "indices",
    width: INDEX_BYTES,
    signed: false,
    dictionaryId: 0,
    entries: runValues.format,
  };
  return staging.flatBatch(
    converted(staging, part, format, { validity: 0, values: indices }),
    new Map([[0, entries]]),
  );
}

function decode(staging: Staging, part: ArrayRows): number {
  const { array, rows } = part;
  const { format } = array;
  if (rows === 0) {
    return staging.flatBatch({ ...part, array: { ...array, format: storedFormat(storageOfFormat(format)) } });
  }
  if (isFlatArray(array)) return staging.flatBatch({ ...part, array });
  const stage = (child: ArrayRows): number => stageArray(staging, child);
  switch (format.kind) {
    case "wide":
      return stageDecimals(staging, part, format);
    case "views":
      return stageViews(staging, part, format.isText);
    case "union":
      return stageUnions(staging, part, format, stage);
    case "list":
    case "listView":
    case "fixedList":
    case "map":
      return stageLists(staging, part, format, stage);
    case "struct":
      return stageStructs(staging, part, stage);
    default:
      return stageRuns(staging, part);
  }
}

/** Reads and checks the rows, and leaves them on top of the staging area as a batch of one column. */
export function stageArray(staging: Staging, part: ArrayRows): number {
  const { array, start, rows } = part;
  if (rows > 0 && start + rows > array.rows)
    throw malformedColumn(array.name, "refers to rows past the end of a child");
  const mark = staging.top;
  return staging.keepOnly(decode(staging, part), mark);
}
