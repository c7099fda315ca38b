import type { Slice } from "../../../columns/slices.ts";
import { nodesOf } from "../../../columns/type-tree.ts";
import { isNested, type Member } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import {
  FAULT_INTERVAL,
  FAULT_NULL_IN_VARIANT,
  FAULT_NULL_KEY,
  FAULT_OVERFLOW,
  SINK_FAULT,
  SINK_IS_REQUIRED,
  SINK_SIZE,
} from "../../../kernels/layout/parquet-write.ts";
import type { Arena } from "../../../memory/arena.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { type Amount, amountIn, giveBuffers, type LeafState, resetSink } from "./data-page.ts";
import type { FileSchema } from "./schema.ts";

/** A column as a task knows it. Each node of its type tree has a sink, which all columns use in turn. */
export interface ColumnState {
  readonly name: string;
  readonly index: number;
  readonly tree: number;
  readonly required: readonly boolean[];
  readonly leaves: readonly LeafState[];
}

export function columnState(column: Member, index: number, file: FileSchema, tree: number): ColumnState {
  const sinks = nodesOf(column).flatMap(({ type }, node) => (isNested(type) ? [] : node * SINK_SIZE));
  const leaves = file.leaves[index].map(({ format, repetition, definition }, leaf) => ({
    repetition,
    definition,
    sinkOffset: sinks[leaf],
    ...format,
  }));
  return { name: column.name, index, tree, required: file.required[index], leaves };
}

function checkFault(column: string, fault: number): void {
  const remedy = "Leave the column out, or write Arrow.";
  if (fault === FAULT_OVERFLOW) {
    const problem = "has more digits than its decimal type, or more seconds than Parquet's milliseconds hold";
    throw new SpillwayError("OVERFLOW", `A value in column "${column}" ${problem}. ${remedy}`);
  }
  if (fault === FAULT_INTERVAL) {
    const problem = "is negative, finer than a millisecond or over 1,193 hours, which Parquet cannot hold";
    throw new SpillwayError("OVERFLOW", `An interval in column "${column}" ${problem}. ${remedy}`);
  }
  if (fault === FAULT_NULL_IN_VARIANT)
    throw new SpillwayError(
      "INVALID_INPUT",
      `A variant in column "${column}" lacks its metadata or value. ${remedy}`,
    );
  if (fault === FAULT_NULL_KEY) {
    const problem = "has a null key, which Parquet cannot hold";
    throw new SpillwayError("INVALID_INPUT", `A map in column "${column}" ${problem}. ${remedy}`);
  }
}

/**
 * Puts the rows in the column's sinks, and gives what is then in that of each leaf.
 *
 * @param buffers without them the sinks only count, and give the most that there would be
 */
export function shred(
  machine: Machine,
  { name, index, tree, required, leaves }: ColumnState,
  sinks: number,
  slices: readonly Slice[],
  buffers?: { readonly most: readonly Amount[]; readonly scratch: Arena },
): Amount[] {
  for (const [node, isRequired] of required.entries())
    machine.setU32(sinks + node * SINK_SIZE + SINK_IS_REQUIRED, Number(isRequired));
  for (const [place, leaf] of leaves.entries()) {
    resetSink(machine, leaf, sinks + leaf.sinkOffset);
    if (buffers) giveBuffers(machine, leaf, sinks + leaf.sinkOffset, buffers.most[place], buffers.scratch);
  }
  for (const { batch, start, end } of slices)
    machine.kernels.parquetShred(tree, sinks, batch, index, start, end - start);
  if (buffers)
    for (const { sinkOffset } of leaves) checkFault(name, machine.getU32(sinks + sinkOffset + SINK_FAULT));
  return leaves.map(({ sinkOffset }) => amountIn(machine, sinks + sinkOffset));
}
