import { readColumn } from "../../columns/batch.ts";
import { valueReader } from "../../columns/to-values.ts";
import type { DataType, Schema } from "../../columns/types.ts";
import type { Machine } from "../../runtime/machine.ts";

/** The fewest digits that give the same bits. */
function floatText(value: number, bits: number): string {
  if (Object.is(value, -0)) return "-0.0";
  for (let digits = 1; bits === 32 && Number.isFinite(value); digits++) {
    const shorter = Number(value.toPrecision(digits));
    if (Math.fround(shorter) === value) return String(shorter);
  }
  return String(value);
}

/** As in CSV, since other readers refuse a name that does not decode to UTF-8. */
function binaryText(bytes: Uint8Array): string {
  const escaped = (byte: string): string => `\\x${Buffer.from(byte, "latin1").toString("hex").toUpperCase()}`;
  return Buffer.from(bytes)
    .toString("latin1")
    .replaceAll(/[^ -[\]-~]/g, escaped);
}

function textOf(value: unknown, type: DataType): string {
  if (type.kind === "float") return floatText(value as number, type.bits);
  if (type.kind === "binary") return binaryText(value as Uint8Array);
  return type.kind === "timestamp" && !type.timezone ? String(value).replace(/Z$/, "") : String(value);
}

/** Gives a row's keys as text, from which their types restore them exactly. */
export function keyTextReader(
  schema: Schema,
  keys: readonly number[],
): (machine: Machine, batch: number, row: number) => (string | null)[] {
  const readers = keys.map((column) => valueReader(schema[column], { int64: "bigint", timestamp: "string" }));
  return (machine, batch, row) =>
    keys.map((column, index) => {
      const buffers = readColumn(machine, batch, column);
      const isNull =
        buffers.validity !== 0 &&
        ((machine.view.getUint8(buffers.validity + (row >>> 3)) >> (row & 7)) & 1) === 0;
      const value = isNull ? null : readers[index](machine, buffers, row, row + 1)(row);
      return value === null ? null : textOf(value, schema[column].type);
    });
}
