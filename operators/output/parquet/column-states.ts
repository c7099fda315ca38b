import { nodesOf, storeTypeTree, typeTreeBytes } from "../../../columns/type-tree.ts";
import { isNested, type Member, type Schema } from "../../../columns/types.ts";
import type { ColumnState } from "../../../formats/parquet-write/encode-jobs.ts";
import type { FileSchema } from "../../../formats/parquet-write/schema.ts";
import { BOUNDS_SIZE, SINK_IS_REQUIRED, SINK_SIZE } from "../../../kernels/layout/parquet-write.ts";
import { blockSize, total } from "../../../memory/sizes.ts";
import type { Machine } from "../../../runtime/machine.ts";

function stateBytes(column: Member): number {
  return blockSize(nodesOf(column).length * (SINK_SIZE + BOUNDS_SIZE) + typeTreeBytes(column));
}

export function columnStatesBytes(schema: Schema): number {
  return blockSize(total(schema, stateBytes));
}

/** Lays out each column's sinks, bounds and type tree from `address` on. */
export function storeColumnStates(
  machine: Machine,
  schema: Schema,
  file: FileSchema,
  address: number,
): ColumnState[] {
  let next = address;
  return schema.map((column, index) => {
    const nodes = nodesOf(column);
    const sinks = next;
    const bounds = sinks + nodes.length * SINK_SIZE;
    const tree = bounds + nodes.length * BOUNDS_SIZE;
    next += stateBytes(column);
    storeTypeTree(machine, column, tree);
    for (const [node, isRequired] of file.required[index].entries())
      machine.setU32(sinks + node * SINK_SIZE + SINK_IS_REQUIRED, Number(isRequired));
    const leafNodes = [...nodes.keys()].filter((node) => !isNested(nodes[node].type));
    const leaves = file.leaves[index].map(({ format, repetition, definition }, leaf) => ({
      ...format,
      repetition,
      definition,
      sink: sinks + leafNodes[leaf] * SINK_SIZE,
      bounds: bounds + leafNodes[leaf] * BOUNDS_SIZE,
    }));
    return { name: column.name, index, tree, sinks, leaves };
  });
}
