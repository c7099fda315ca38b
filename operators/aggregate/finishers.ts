import { readColumn } from "../../columns/batch.ts";
import { bitmapBytes } from "../../columns/batch-size.ts";
import type { SelectedColumn } from "../../columns/selection.ts";
import { visitColumn } from "../../columns/slices.ts";
import { widthOf } from "../../columns/storage.ts";
import { SpillwayError } from "../../errors/spillway-error.ts";
import type { Finisher, Totals, Variance } from "../../functions/aggregate/reducers.ts";
import { F64, FLOATING, I128 } from "../../kernels/layout/storage.ts";
import { type Arena, pieceSize } from "../../memory/arena.ts";
import type { Machine } from "../../runtime/machine.ts";
import { DenseColumn } from "./dense-column.ts";

export function finisherBytes({ kind }: Finisher, groups: number): number {
  return kind === "as it is" ? 0 : DenseColumn.bytes(I128, groups) + pieceSize(bitmapBytes(groups));
}

interface Finishing {
  readonly machine: Machine;
  readonly states: readonly SelectedColumn[];
  readonly groups: number;
  readonly scratch: Arena;
}

function valuesOf({ machine, states }: Finishing, state: number | undefined): number {
  const selected = state === undefined ? undefined : states[state];
  return selected && "batch" in selected ? readColumn(machine, selected.batch, selected.column).values : 0;
}

/** Whether -0 or 0 was picked depends on the order of the rows, and the result must not. */
function extreme({ machine, groups, scratch }: Finishing, picked: SelectedColumn): SelectedColumn {
  if (!(picked.storage & FLOATING && "refs" in picked)) return picked;
  const { kernels } = machine;
  const { table, refs, storage } = picked;
  const result = new DenseColumn(machine, scratch, storage, groups);
  if (visitColumn(machine, table, picked.column, storage)) {
    result.setValidity(machine, scratch.take(bitmapBytes(groups)));
    kernels.gatherValidity(result.validity, table.sources, table.rowBits, refs, groups);
  }
  kernels.gatherFixed(result.values, widthOf(storage), table.sources, table.rowBits, refs, groups);
  kernels.canonicalizeFloats(result.values, groups, widthOf(storage));
  return result.selected;
}

export function nullIfFewer(
  { machine, groups, scratch }: Finishing,
  result: DenseColumn,
  counts: number,
  least: number,
): SelectedColumn {
  const validity = scratch.take(bitmapBytes(groups));
  if (machine.kernels.markCounted(validity, counts, groups, least) > 0) result.setValidity(machine, validity);
  return result.selected;
}

function variance(finishing: Finishing, { count, squares, scale, takesRoot }: Variance): SelectedColumn {
  const { machine, groups, scratch } = finishing;
  const result = new DenseColumn(machine, scratch, F64, groups);
  const counts = valuesOf(finishing, count);
  machine.kernels.finishVariances(
    result.values,
    valuesOf(finishing, squares),
    counts,
    groups,
    10 ** scale,
    takesRoot,
  );
  return nullIfFewer(finishing, result, counts, 2);
}

function fromTotals(finishing: Finishing, finisher: Finisher & Totals): SelectedColumn {
  const { machine, states, groups, scratch } = finishing;
  const { kernels } = machine;
  const result = new DenseColumn(machine, scratch, finisher.kind === "sum" ? finisher.storage : F64, groups);
  const counts = valuesOf(finishing, finisher.count);
  const sums = valuesOf(finishing, finisher.sums.at(-1));
  const highSums = valuesOf(finishing, finisher.sums.at(-2));
  const isExact = states[finisher.sums[0]].storage === I128;

  if (finisher.kind === "average") {
    if (isExact) kernels.sumsToFloats(result.values, sums, highSums, groups);
    kernels.divideByCounts(
      result.values,
      isExact ? result.values : sums,
      counts,
      groups,
      10 ** finisher.scale,
    );
  } else if (finisher.kind === "sum") {
    if (!isExact) kernels.copyBytes(result.values, sums, groups * widthOf(F64));
    else if (!kernels.finishSums(result.values, finisher.storage, sums, highSums, groups)) {
      throw new SpillwayError("OVERFLOW", finisher.overflowMessage);
    }
  }
  return nullIfFewer(finishing, result, counts, 1);
}

export function finish(finishing: Finishing, finisher: Finisher): SelectedColumn {
  if ("sums" in finisher) return fromTotals(finishing, finisher);
  if (finisher.kind === "variance") return variance(finishing, finisher);
  const state = finishing.states[finisher.state];
  return finisher.kind === "extreme" ? extreme(finishing, state) : state;
}
