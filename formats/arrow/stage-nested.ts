import { readColumn } from "../../columns/batch.ts";
import { OFFSET_BYTES } from "../../columns/batch-size.ts";
import { widthOf } from "../../columns/storage.ts";
import * as layout from "../../kernels/layout/arrow-import.ts";
import { COUNT_SIZE } from "../../kernels/layout/nested.ts";
import { type ListFormat, storageOfFormat, type UnionFormat, valueFormatOf } from "./array-format.ts";
import { malformedColumn } from "./malformed.ts";
import type { ArrayRows, Staging } from "./staging.ts";

type StageChild = (part: ArrayRows) => number;

const NO_ROW = 2 ** 32 - 1;
const BYTE_VALUES = 256;

/** Stages a child's rows and fills in its entry. `first` is what its parent's offsets call the first of them. */
function addChild(
  { machine }: Staging,
  entry: number,
  part: ArrayRows,
  first: number,
  stage: StageChild,
): void {
  const { format } = part.array;
  const width = widthOf(storageOfFormat(format));
  machine.setU32(entry + layout.CHILD_BATCH, stage(part));
  machine.setU32(entry + layout.CHILD_WIDTH, width);
  machine.setU32(
    entry + layout.CHILD_PREFIX,
    width > 0 || "children" in valueFormatOf(format) ? 0 : COUNT_SIZE,
  );
  machine.setU32(entry + layout.CHILD_FIRST, first);
}

function encode(
  staging: Staging,
  rows: number,
  validity: number,
  kernel: (toOffsets: number, toBytes: number) => number,
): number {
  return staging.bytesBatch(rows, validity, kernel(0, 0), kernel);
}

/** The rows' offsets, which count from the child's row `base`. */
function loadLists(
  staging: Staging,
  part: ArrayRows,
  format: ListFormat,
): { offsets: number; sizes: number; width: number; base: number } {
  if (format.kind === "fixedList") {
    // Every item takes a byte at least, so lists that pass this have offsets of 32 bits.
    staging.require(part.rows * format.size);
    const offsets = staging.take((part.rows + 1) * OFFSET_BYTES);
    staging.machine.kernels.fillEvenOffsets(offsets, format.size, part.rows);
    return { offsets, sizes: 0, width: OFFSET_BYTES, base: part.start * format.size };
  }
  const { width } = format;
  const sizes = format.kind === "listView" ? staging.load(part, "values", width) : 0;
  const offsets = staging.load({ ...part, rows: part.rows + (sizes ? 0 : 1) }, "offsets", width);
  return { offsets, sizes, width, base: 0 };
}

export function stageLists(staging: Staging, part: ArrayRows, format: ListFormat, stage: StageChild): number {
  const { machine } = staging;
  const { kernels, view } = machine;
  const { array, rows } = part;
  const [items] = array.children;
  const validity = staging.loadValidity(part);
  const { offsets, sizes, width, base } = loadLists(staging, part, format);
  const range = staging.take(2 * Float64Array.BYTES_PER_ELEMENT);
  // apache-arrow's builders leave out the items of fixed-size lists that are null and come last.
  const itemCount = format.kind === "fixedList" ? rows * format.size : items.rows;
  if (!kernels.findListRange(range, offsets, sizes, width, validity, rows, itemCount)) {
    throw malformedColumn(array.name, "has a list that goes backwards or lies outside its items");
  }
  const [first, end] = [view.getFloat64(range, true), view.getFloat64(range + 8, true)];
  const child = staging.take(layout.CHILD_SIZE);
  addChild(staging, child, { array: items, start: base + first, rows: end - first }, first, stage);
  if (format.kind === "map") {
    const hasNullEntry = readColumn(machine, machine.getU32(child + layout.CHILD_BATCH), 0).validity !== 0;
    if (hasNullEntry || items.children[0]?.nullCount > 0)
      throw malformedColumn(array.name, "has a map with a null key");
  }
  return encode(staging, rows, validity, (toOffsets, toBytes) =>
    kernels.encodeArrowLists(toOffsets, toBytes, child, validity, rows, offsets, sizes, width),
  );
}

export function stageStructs(staging: Staging, part: ArrayRows, stage: StageChild): number {
  const { array, rows } = part;
  const count = array.children.length;
  const validity = staging.loadValidity(part);
  const children = staging.take(count * layout.CHILD_SIZE);
  for (const [index, child] of array.children.entries()) {
    addChild(staging, children + index * layout.CHILD_SIZE, { ...part, array: child }, 0, stage);
  }
  return encode(staging, rows, validity, (toOffsets, toBytes) =>
    staging.machine.kernels.encodeArrowStructs(toOffsets, toBytes, children, validity, rows, count),
  );
}

export function stageUnions(
  staging: Staging,
  part: ArrayRows,
  format: UnionFormat,
  stage: StageChild,
): number {
  const { machine } = staging;
  const { array, start, rows } = part;
  const validity = staging.loadValidity(part);
  const choices = staging.load(part, "values", 1);
  const offsets = format.isDense ? staging.load(part, "offsets", OFFSET_BYTES) : 0;
  const childOfId = staging.take(BYTE_VALUES);
  const children = staging.take(format.typeIds.length * layout.CHILD_SIZE);
  machine.kernels.fillBytes(childOfId, layout.NO_CHILD, BYTE_VALUES);
  for (const [index, id] of format.typeIds.entries()) {
    machine.view.setUint8(childOfId + id, index);
    machine.setU32(children + index * layout.CHILD_SIZE + layout.CHILD_FIRST, NO_ROW);
    machine.setU32(children + index * layout.CHILD_SIZE + layout.CHILD_END, 0);
  }
  if (!machine.kernels.resolveUnionChoices(choices, childOfId, children, validity, rows, offsets)) {
    throw malformedColumn(array.name, "has a union with an unknown type id or a negative offset");
  }
  for (const [index, child] of array.children.entries()) {
    const entry = children + index * layout.CHILD_SIZE;
    const end = machine.getU32(entry + layout.CHILD_END);
    const first = Math.min(machine.getU32(entry + layout.CHILD_FIRST), end);
    addChild(
      staging,
      entry,
      { array: child, start: (offsets ? 0 : start) + first, rows: end - first },
      first,
      stage,
    );
  }
  return encode(staging, rows, validity, (toOffsets, toBytes) =>
    machine.kernels.encodeArrowUnions(toOffsets, toBytes, children, validity, rows, choices, offsets),
  );
}
