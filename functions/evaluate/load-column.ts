import { readColumn } from "../../columns/batch.ts";
import { OFFSET_BYTES } from "../../columns/batch-size.ts";
import type { PickedColumn, RangeColumn, SelectedColumn } from "../../columns/selection.ts";
import { REF_BYTES, visitColumn } from "../../columns/slices.ts";
import { widthOf } from "../../columns/storage.ts";
import { FILTERED } from "../../kernels/layout/gather.ts";
import { BYTES } from "../../kernels/layout/storage.ts";
import type { Machine } from "../../runtime/machine.ts";
import type { Vector } from "../operation.ts";

interface Loading {
  readonly machine: Machine;
  readonly from: number;
  readonly rows: number;
  /** The vector's own room. */
  readonly to: Vector;
  /** Room for a value of up to 8 bytes a row. */
  readonly staging: number;
}

/** Gives where the values lie as a column stores them, or for strings their spans. */
type Located = Pick<Vector, "values" | "validity">;

function locateRange(
  { machine, from, rows, to }: Loading,
  { batch, column, start, storage }: RangeColumn,
): Located {
  const { kernels } = machine;
  const { validity, offsets, values } = readColumn(machine, batch, column);
  const first = start + from;
  if (validity !== 0) kernels.boolsOfBitmap(to.validity, validity, first, rows);
  if (storage === BYTES) kernels.spansOfOffsets(to.values, offsets + first * OFFSET_BYTES, values, rows);
  return {
    values: storage === BYTES ? to.values : values + first * widthOf(storage),
    validity: validity && to.validity,
  };
}

function locatePicked({ machine, from, rows, to, staging }: Loading, picked: PickedColumn): Located {
  const { kernels } = machine;
  const { table, column, storage } = picked;
  const refs = picked.refs + from * REF_BYTES;
  const source = [table.sources, table.rowBits, refs, rows] as const;
  const hasNulls =
    visitColumn(machine, table, column, storage) && kernels.gatherValidity(staging, ...source) > 0;
  if (hasNulls) kernels.boolsOfBitmap(to.validity, staging, 0, rows);
  const values = storage === to.form ? to.values : staging;
  if (storage === BYTES) kernels.spansOfRefs(values, ...source);
  else if (picked.order === FILTERED)
    kernels.gatherFiltered(values, widthOf(storage), table.sources, refs, rows);
  else kernels.gatherFixed(values, widthOf(storage), ...source);
  return { values, validity: hasNulls ? to.validity : 0 };
}

/** Values that are consecutive and in the right form are used where they lie. Codes stay so if an integer is wanted. */
export function loadColumn(loading: Loading, selected: SelectedColumn): Located {
  const { machine, rows, to } = loading;
  const located = "refs" in selected ? locatePicked(loading, selected) : locateRange(loading, selected);
  const { storage, decode } = selected;
  if (storage === to.form) return located;
  if (decode && to.form === BYTES)
    machine.kernels.spansOfCodes(to.values, located.values, storage, decode.batch, rows);
  else machine.kernels.widenToVector(to.values, located.values, storage, rows);
  return { values: to.values, validity: located.validity };
}
