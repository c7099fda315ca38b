import * as layout from "../kernels/layout/arrow-export.ts";
import { NODE_SIZE } from "../kernels/layout/nested.ts";
import { type Arena, pieceSize } from "../memory/arena.ts";
import { total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { arrowBuffersOf, arrowWidthOf, type BufferName, type ExportedArray } from "./arrow-layout.ts";
import { rowsOf } from "./batch.ts";
import { bitmapBytes, OFFSET_BYTES } from "./batch-size.ts";
import { nodesOf, storeTypeTree, typeTreeBytes } from "./type-tree.ts";
import type { DataType, Member } from "./types.ts";

type Measured = Pick<ExportedArray, "rows" | "nullCount"> & Record<BufferName, number>;

/** What a `ShreddedColumn` takes of the scratch before it is written. */
export function shreddingBytes(field: Member): number {
  return pieceSize(typeTreeBytes(field)) + pieceSize(nodesOf(field).length * NODE_SIZE);
}

function measuredAt(machine: Machine, array: number, type: DataType): Measured {
  const rows = machine.getU32(array + layout.SHRED_ROWS);
  const nullCount = machine.getU32(array + layout.SHRED_NULLS);
  const buffers = arrowBuffersOf(type);
  const valueBytes = rows * arrowWidthOf(type) + machine.getU32(array + layout.SHRED_BYTES);
  return {
    rows,
    nullCount,
    validity: nullCount > 0 && buffers.includes("validity") ? bitmapBytes(rows) : 0,
    offsets: buffers.includes("offsets") ? (rows + Number(type.kind !== "union")) * OFFSET_BYTES : 0,
    values: type.kind === "bool" ? bitmapBytes(rows) : valueBytes,
  };
}

/** A column that is stored as bytes, on its way to an Arrow array for each node of its type. */
export class ShreddedColumn {
  readonly #machine: Machine;
  readonly #arrays: number;
  readonly #kernelArguments: [number, number, number, number, number];
  readonly #measured: readonly Measured[];

  constructor(machine: Machine, field: Member, batch: number, column: number, scratch: Arena) {
    const types = nodesOf(field).map(({ type }) => type);
    const tree = scratch.take(typeTreeBytes(field));
    const arrays = scratch.take(types.length * NODE_SIZE);
    storeTypeTree(machine, field, tree);
    machine.kernels.fillBytes(arrays, 0, types.length * NODE_SIZE);
    for (const [node, type] of types.entries()) {
      machine.setU32(arrays + node * NODE_SIZE + layout.SHRED_WIDTH, arrowWidthOf(type));
    }
    this.#machine = machine;
    this.#arrays = arrays;
    this.#kernelArguments = [tree, arrays, batch, column, rowsOf(machine, batch)];
    machine.kernels.measureShredded(...this.#kernelArguments);
    this.#measured = types.map((type, node) => measuredAt(machine, arrays + node * NODE_SIZE, type));
  }

  /** What `write` takes of the scratch. */
  get bytes(): number {
    return total(this.#measured, (array) => total([array.validity, array.offsets, array.values], pieceSize));
  }

  write(scratch: Arena): ExportedArray[] {
    const machine = this.#machine;
    const address = scratch.next;
    const arrays = this.#measured.map(({ rows, nullCount, validity, offsets, values }, node) => {
      const array = this.#arrays + node * NODE_SIZE;
      const take = (field: number, bytes: number): Uint8Array => {
        const buffer = bytes && scratch.take(bytes);
        machine.setU32(array + field, buffer);
        return machine.bytes(buffer, bytes);
      };
      machine.setU32(array + layout.SHRED_ROWS, 0);
      machine.setU32(array + layout.SHRED_BYTES, 0);
      return {
        rows,
        nullCount,
        validity: take(layout.SHRED_VALIDITY, validity),
        offsets: take(layout.SHRED_OFFSETS, offsets),
        values: take(layout.SHRED_VALUES, values),
      };
    });
    machine.kernels.fillBytes(address, 0, this.bytes);
    machine.kernels.writeShredded(...this.#kernelArguments);
    return arrays;
  }
}
