import { BatchBuilder, bitmapBytes, OFFSET_BYTES } from "../../columns/batch.ts";
import type { Schema } from "../../columns/types.ts";
import { type Storage, storagesOf, widthOf } from "../../columns/types.ts";
import { BYTES, F32, F64 } from "../../kernels/layout/batch.ts";
import type { Extent } from "../../memory/free-list.ts";
import type { Machine } from "../../runtime/machine.ts";

/** As it is stored: a decimal without its point, a date as days, a dictionary's entry as its code. */
export type Value = number | bigint | string | null;

export interface Sample {
  readonly schema: Schema;
  readonly columns: readonly (readonly Value[])[];
}

function placeValidity(machine: Machine, builder: BatchBuilder, values: readonly Value[]): number {
  if (!values.includes(null)) return 0;
  const validity = builder.take(bitmapBytes(values.length));
  const bits = machine.bytes(validity, bitmapBytes(values.length)).fill(0);
  for (const [row, value] of values.entries()) bits[row >> 3] |= Number(value !== null) << (row & 7);
  return validity;
}

function placeStrings(
  machine: Machine,
  builder: BatchBuilder,
  offsets: number,
  values: readonly Value[],
): number {
  const { address, size } = builder.rest;
  const text = Buffer.from(machine.view.buffer, address, size);
  let length = 0;
  machine.setU32(offsets, 0);
  for (const [row, value] of values.entries()) {
    length += text.write(String(value ?? ""), length);
    machine.setU32(offsets + (row + 1) * OFFSET_BYTES, length);
  }
  return builder.take(length);
}

function placeNumbers(
  { view }: Machine,
  builder: BatchBuilder,
  storage: Storage,
  values: readonly Value[],
): number {
  const width = widthOf(storage);
  const address = builder.take(values.length * width);
  for (const [row, value] of values.entries()) {
    const at = address + row * width;
    if (storage === F32) view.setFloat32(at, Number(value), true);
    else if (storage === F64) view.setFloat64(at, Number(value), true);
    // A narrow value spills into the next one's place, or the builder's slack, before that is written.
    else view.setBigInt64(at, BigInt(value ?? 0), true);
    if (width > 8) view.setBigInt64(at + 8, BigInt(value ?? 0) >> 64n, true);
  }
  return address;
}

/** Lays the whole sample out as one batch. */
export function placeSample(machine: Machine, { schema, columns }: Sample, block: Extent): void {
  const builder = new BatchBuilder(machine, block, schema.length);
  const rows = columns[0].length;
  for (const [column, storage] of storagesOf(schema).entries()) {
    const validity = placeValidity(machine, builder, columns[column]);
    const offsets = storage === BYTES ? builder.take((rows + 1) * OFFSET_BYTES) : 0;
    const values = offsets
      ? placeStrings(machine, builder, offsets, columns[column])
      : placeNumbers(machine, builder, storage, columns[column]);
    builder.setColumn(column, { validity, offsets, values });
  }
  builder.finish(rows);
}
