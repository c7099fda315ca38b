// Shows a batch as standard Arrow arrays. Most buffers serve as they are; booleans are packed, narrow decimals
// widened, and nested values shredded into an array for each node of their type.

import * as layout from "../kernels/layout/arrow.ts";
import { BYTES, NODE_SIZE } from "../kernels/layout/batch.ts";
import type { Extent } from "../memory/free-list.ts";
import { Arena, pieceSize, total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { bitmapBytes, maxBatchRows, OFFSET_BYTES, offsetAt, readColumn, rowsOf } from "./batch.ts";
import { INTERVAL_BYTES, nodesOf, storeTypeTree, typeTreeBytes } from "./type-tree.ts";
import {
  annotationOf,
  type DataType,
  type Field,
  MAX_DECIMAL_PRECISION,
  type Member,
  type Metadata,
  type Schema,
  storageOf,
  storagesOf,
  WIDE_DECIMAL_BYTES,
  widthOf,
} from "./types.ts";

/** One array with a standard Arrow type. Its buffers are views of the pool, and empty where it has none. */
export interface ExportedArray {
  readonly rows: number;
  readonly nullCount: number;
  readonly validity: Uint8Array;
  readonly offsets: Uint8Array;
  /** A union's are its type ids. */
  readonly values: Uint8Array;
}

export type BufferName = "validity" | "offsets" | "values";

export const UUID_BYTES = 16;
export const EXTENSION_NAME = "ARROW:extension:name";
export const UUID_EXTENSION = "arrow.uuid";
export const JSON_EXTENSION = "arrow.json";

function extensionMetadata(name: string): Metadata {
  return new Map([
    [EXTENSION_NAME, name],
    ["ARROW:extension:metadata", ""],
  ]);
}

/** What a field of this type needs besides its Arrow type. */
export function fieldMetadataOf(type: DataType): Metadata | undefined {
  if (type.kind === "uuid") return extensionMetadata(UUID_EXTENSION);
  return annotationOf(type)?.name === "json" ? extensionMetadata(JSON_EXTENSION) : undefined;
}

/** Arrow numbers them in this order. */
export const INTERVAL_UNITS = ["months", "dayTime", "monthDayNano"] as const;

/** The bytes of one value in Arrow; 0 for bits, for values of any length and for none. */
export function arrowWidthOf(type: DataType): number {
  switch (type.kind) {
    case "null":
    case "bool":
      return 0;
    case "decimal":
    case "wideDecimal":
      return type.precision <= MAX_DECIMAL_PRECISION ? 16 : WIDE_DECIMAL_BYTES;
    case "uuid":
      return UUID_BYTES;
    case "interval":
      return INTERVAL_BYTES[type.unit];
    case "union":
      return 1;
    default:
      return widthOf(storageOf({ type }));
  }
}

/** In the order that IPC has them. Unions are dense. */
export function arrowBuffersOf({ kind }: DataType): readonly BufferName[] {
  switch (kind) {
    case "null":
      return [];
    case "struct":
      return ["validity"];
    case "list":
    case "map":
      return ["validity", "offsets"];
    case "union":
      return ["values", "offsets"];
    case "string":
    case "binary":
      return ["validity", "offsets", "values"];
    default:
      return ["validity", "values"];
  }
}

type Measured = Pick<ExportedArray, "rows" | "nullCount"> & Record<BufferName, number>;

/** What a `ShreddedColumn` takes of the scratch before it is written. */
function shreddingBytes(field: Member): number {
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
class ShreddedColumn {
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

const NONE = new Uint8Array(0);

function isShredded({ type }: Field): boolean {
  return storageOf({ type }) === BYTES && type.kind !== "string" && type.kind !== "binary";
}

function isWidened(type: DataType): boolean {
  return arrowWidthOf(type) > widthOf(storageOf({ type }));
}

function flatScratchBytes(schema: Schema, rows: number): number {
  const bitmap = pieceSize(bitmapBytes(rows));
  return total(schema, (field) => {
    if (isShredded(field)) return shreddingBytes(field);
    return bitmap + (isWidened(field.type) ? rows * arrowWidthOf(field.type) : bitmap);
  });
}

/** Enough for any batch of flat columns, and for most of the others. */
export function exportScratchBytes(schema: Schema, batchBytes: number): number {
  const rows = maxBatchRows(storagesOf(schema), batchBytes);
  return flatScratchBytes(schema, rows) + (schema.some(isShredded) ? 2 * batchBytes : 0);
}

/** The bits after the last row are whatever the block held before, and must not leave the pool. */
function finishBitmap(machine: Machine, address: number, rows: number): Uint8Array {
  const bits = machine.bytes(address, bitmapBytes(rows));
  bits[bits.length - 1] &= 0xff >> (-rows & 7);
  return bits;
}

function exportFixed(
  machine: Machine,
  type: DataType,
  values: number,
  rows: number,
  scratch: Arena,
): Uint8Array {
  const bytes = rows * arrowWidthOf(type);
  if (type.kind === "bool") {
    const bits = scratch.take(bitmapBytes(rows));
    machine.kernels.packBools(bits, values, rows);
    return finishBitmap(machine, bits, rows);
  }
  if (!isWidened(type)) return machine.bytes(values, bytes);
  const wide = scratch.take(bytes);
  machine.kernels.widenInt64sTo128(wide, values, rows);
  return machine.bytes(wide, bytes);
}

function exportFlat(
  machine: Machine,
  type: DataType,
  batch: number,
  column: number,
  scratch: Arena,
): ExportedArray {
  const rows = rowsOf(machine, batch);
  if (type.kind === "null") return { rows, nullCount: rows, validity: NONE, offsets: NONE, values: NONE };
  const { validity, offsets, values } = readColumn(machine, batch, column);
  const nullCount = validity && rows - machine.kernels.countSetBits(validity, rows);
  const bits = nullCount && scratch.take(bitmapBytes(rows));
  if (bits) machine.kernels.copyBytes(bits, validity, bitmapBytes(rows));
  return {
    rows,
    nullCount,
    validity: bits ? finishBitmap(machine, bits, rows) : NONE,
    offsets: offsets ? machine.bytes(offsets, (rows + 1) * OFFSET_BYTES) : NONE,
    values: offsets
      ? machine.bytes(values, offsetAt(machine, offsets, rows))
      : exportFixed(machine, type, values, rows, scratch),
  };
}

/**
 * A batch as an Arrow array for each node of its columns' types, each before its children. If the scratch is
 * too small, it gives the size that will do.
 */
export function exportArrays(
  machine: Machine,
  schema: Schema,
  batch: number,
  scratchBlock: Extent,
): ExportedArray[] | number {
  const scratch = new Arena(scratchBlock);
  const shredded = schema.map((field, column) =>
    isShredded(field) ? new ShreddedColumn(machine, field, batch, column, scratch) : undefined,
  );
  const bytes =
    flatScratchBytes(schema, rowsOf(machine, batch)) + total(shredded, (column) => column?.bytes ?? 0);
  if (bytes > scratchBlock.size) return bytes;
  return schema.flatMap(
    ({ type }, column) =>
      shredded[column]?.write(scratch) ?? exportFlat(machine, type, batch, column, scratch),
  );
}
