// Writes Apache Thrift's compact protocol.

import type { FieldNumbers } from "../metadata.ts";

export interface Encoded {
  readonly type: number;
  readonly bytes: Uint8Array;
}

/** By their names in parquet/structs.ts. Those that are undefined are left out. */
export type StructFields<Numbers> = { readonly [Name in keyof Numbers]?: Encoded | undefined };

const Type = { stop: 0, true: 1, false: 2, i8: 3, i32: 5, i64: 6, binary: 8, list: 9, struct: 12 } as const;
/** A field's distance from the last, and a list's length, share a byte with the type up to here. */
const NIBBLE = 15;

function varint(value: number): number[] {
  return value < 128 ? [value] : [(value % 128) + 128, ...varint(Math.floor(value / 128))];
}

function encoded(type: number, parts: readonly ArrayLike<number>[]): Encoded {
  const bytes = Buffer.allocUnsafe(parts.reduce((length, part) => length + part.length, 0));
  let at = 0;
  for (const part of parts) {
    bytes.set(part, at);
    at += part.length;
  }
  return { type, bytes };
}

export function bool(value: boolean): Encoded {
  return encoded(value ? Type.true : Type.false, []);
}

export function i8(value: number): Encoded {
  return encoded(Type.i8, [[value]]);
}

function zigzag(value: number): number[] {
  return varint(value < 0 ? -2 * value - 1 : 2 * value);
}

export function i32(value: number): Encoded {
  return encoded(Type.i32, [zigzag(value)]);
}

export function i64(value: number): Encoded {
  return encoded(Type.i64, [zigzag(value)]);
}

export function binary(value: string | Uint8Array): Encoded {
  const bytes = typeof value === "string" ? Buffer.from(value) : value;
  return encoded(Type.binary, [varint(bytes.length), bytes]);
}

/** An empty list is taken to be one of structs. */
export function list(items: readonly Encoded[]): Encoded {
  const head = (Math.min(items.length, NIBBLE) << 4) | (items[0]?.type ?? Type.struct);
  const length = items.length < NIBBLE ? [] : varint(items.length);
  return encoded(Type.list, [[head], length, ...items.map(({ bytes }) => bytes)]);
}

export function struct<Numbers extends FieldNumbers>(
  numbers: Numbers,
  fields: StructFields<NoInfer<Numbers>>,
): Encoded {
  const parts: ArrayLike<number>[] = [];
  let last = 0;
  for (const name in numbers) {
    const value = fields[name];
    if (value === undefined) continue;
    const id = numbers[name];
    parts.push(id - last <= NIBBLE ? [((id - last) << 4) | value.type] : [value.type, ...zigzag(id)]);
    parts.push(value.bytes);
    last = id;
  }
  return encoded(Type.struct, [...parts, [Type.stop]]);
}

export function emptyStruct(): Encoded {
  return struct({}, {});
}
