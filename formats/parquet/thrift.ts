import type { FieldNumbers } from "./structs.ts";
import { ThriftCursor } from "./thrift-cursor.ts";

/** Fields go by their numbers in parquet.thrift. In a damaged file any of them may have any type. */
export type Struct = { readonly [field: `field_${number}`]: unknown };

/** The same, by the names in structs.ts. */
export type Named<Numbers> = { readonly [Name in keyof Numbers]?: unknown };

/** The struct that `bytes` begin with, and its length; undefined if it is malformed or cut short. */
export function parseStruct(bytes: Uint8Array): { struct: Struct; length: number } | undefined {
  const cursor = new ThriftCursor(bytes);
  try {
    return { struct: asStruct(cursor.value()), length: cursor.offset };
  } catch {
    return undefined;
  }
}

/** A size, a position or an enum's member. Anything else gives NaN, which fails every comparison. */
export function asCount(field: unknown): number {
  return typeof field === "number" && field >= 0 ? field : Number.NaN;
}

export function asStruct(field: unknown): Struct {
  return typeof field === "object" && field !== null ? (field as Struct) : {};
}

/** What is not a struct has none of the fields. */
export function named<Numbers extends FieldNumbers>(numbers: Numbers, field: unknown): Named<Numbers> {
  const struct = asStruct(field);
  const fields: { [Name in keyof Numbers]?: unknown } = {};
  for (const name in numbers) fields[name] = struct[`field_${numbers[name]}`];
  return fields;
}

/** The key that each field has in a `Struct`, for one that is read too often to be copied by `named`. */
export function keysOf<Numbers extends FieldNumbers>(numbers: Numbers): Record<keyof Numbers, keyof Struct> {
  const keys = Object.entries(numbers).map(([name, number]) => [name, `field_${number}`]);
  return Object.fromEntries(keys);
}

export function asList(field: unknown): readonly unknown[] {
  return Array.isArray(field) ? field : [];
}

export function asText(field: unknown): string | undefined {
  return field instanceof Uint8Array ? Buffer.from(field).toString() : undefined;
}
