// The columns that rows are ordered or grouped by, as kernels read them.

import { SpillwayError } from "../errors/spillway-error.ts";
import {
  I64,
  I128,
  KEY_COLUMN,
  KEY_COUNT,
  KEY_DESCENDING,
  KEY_ENTRIES,
  KEY_NULLS_FIRST,
  KEY_SIZE,
  KEY_STORAGE,
  U64,
} from "../kernels/layout/batch.ts";
import { type Arena, pieceSize, total } from "../memory/sizes.ts";
import type { Machine } from "../runtime/machine.ts";
import { offsetAt, readColumn } from "./batch.ts";
import { type SliceTable, sliceAt } from "./selection.ts";
import { typeName } from "./type-names.ts";
import { nodesOf, storeTypeTree, typeTreeBytes } from "./type-tree.ts";
import {
  type Field,
  hasOrder,
  isNested,
  type Member,
  type Schema,
  type Storage,
  storageOf,
  widthOf,
} from "./types.ts";

/** A column to order by. Where nulls go does not depend on the direction. */
export interface Key {
  readonly column: number;
  readonly storage: Storage;
  readonly descending: boolean;
  readonly nullsFirst: boolean;
}

export function ascendingKey(column: number, storage: Storage): Key {
  return { column, storage, descending: false, nullsFirst: false };
}

export function checkOrdered(verb: string, { name, type }: Field): void {
  if (hasOrder(type)) return;
  throw new SpillwayError(
    "INVALID_QUERY",
    `${verb} needs values with an order, but "${name}" is ${typeName(type)}.`,
  );
}

export function keyListBytes(count: number): number {
  return KEY_ENTRIES + count * KEY_SIZE;
}

/** Writes the keys as the kernels that compare rows read them. */
export function storeKeyList(machine: Machine, keys: readonly Key[], address: number): void {
  machine.setU32(address + KEY_COUNT, keys.length);
  for (const [index, key] of keys.entries()) {
    const entry = address + keyListBytes(index);
    machine.setU32(entry + KEY_COLUMN, key.column);
    machine.setU32(entry + KEY_STORAGE, key.storage);
    machine.setU32(entry + KEY_DESCENDING, Number(key.descending));
    machine.setU32(entry + KEY_NULLS_FIRST, Number(key.nullsFirst));
  }
}

/** Up to 8 bytes, which lie `offset` bytes into each value of a column. */
interface ValuePart {
  readonly storage: Storage;
  readonly stride: number;
  readonly offset: number;
}

/** Kernels work in 64-bit words, so a 128-bit value is two parts, the more significant first. */
export function partsOf(storage: Storage): ValuePart[] {
  const stride = widthOf(storage);
  if (storage !== I128) return [{ storage, stride, offset: 0 }];
  return [
    { storage: I64, stride, offset: widthOf(U64) },
    { storage: U64, stride, offset: 0 },
  ];
}

/** A key column that is a float, or has one inside it. */
export interface FloatKey extends Member {
  readonly column: number;
}

export function floatKeysOf(schema: Schema, keyColumns: readonly number[]): FloatKey[] {
  const keys = keyColumns.map((column) => ({ column, name: schema[column].name, type: schema[column].type }));
  return keys.filter((key) => nodesOf(key).some(({ type }) => type.kind === "float"));
}

export function canonicalizingBytes(keys: readonly FloatKey[]): number {
  return total(keys, (key) => pieceSize(typeTreeBytes(key)));
}

/** Groups are found by comparing bytes, so this makes -0 into 0, and every NaN into the same one, in place. */
export function canonicalizeKeys(
  machine: Machine,
  keys: readonly FloatKey[],
  table: SliceTable,
  scratch: Arena,
): void {
  for (const key of keys) {
    const width = widthOf(storageOf(key));
    const tree = scratch.take(typeTreeBytes(key));
    storeTypeTree(machine, key, tree);
    for (let index = 0; index < table.count; index++) {
      const { batch, start, end } = sliceAt(machine, table, index);
      const { offsets, values } = readColumn(machine, batch, key.column);
      const addressOf = (row: number): number => values + offsetAt(machine, offsets, row);
      if (isNested(key.type)) machine.kernels.canonicalizeNested(tree, addressOf(start), addressOf(end));
      else machine.kernels.canonicalizeFloats(values + start * width, end - start, width);
    }
  }
}
