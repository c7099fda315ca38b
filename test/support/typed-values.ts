import { childrenOf, isNested, storageOf, storagesOf, widthOf } from "../../columns/types.ts";
import { makeBatch } from "./values.ts";

// Stored values as in values.ts, and nested ones as arrays: a list of its items, a map of [key, value] pairs,
// a struct of its members, and a union as [the member's index, its value].

export function littleEndian(value, bytes) {
  const hex = BigInt.asUintN(8 * bytes, BigInt(value)).toString(16);
  return Buffer.from(hex.padStart(2 * bytes, "0"), "hex").reverse();
}

function element(type, value) {
  return value === null ? Buffer.of(0) : Buffer.concat([Buffer.of(1), encode(type, value)]);
}

function encode(type, value) {
  if (isNested(type)) {
    const types = childrenOf(type).map((child) => child.type);
    if (type.kind === "union")
      return Buffer.concat([Buffer.of(value[0]), element(types[value[0]], value[1])]);
    if (type.kind === "struct") return Buffer.concat(value.map((member, at) => element(types[at], member)));
    return Buffer.concat([littleEndian(value.length, 4), ...value.map((item) => element(types[0], item))]);
  }
  if (type.kind === "float")
    return Buffer.from((type.bits === 32 ? Float32Array : Float64Array).of(value).buffer);
  const width = widthOf(storageOf({ type }));
  if (width > 0) return littleEndian(value, width);
  return Buffer.concat([littleEndian(Buffer.byteLength(value), 4), Buffer.from(value)]);
}

export function makeTypedBatch(context, schema, columns) {
  const stored = schema.map(({ type }, column) =>
    columns[column].map((value) => (value !== null && isNested(type) ? encode(type, value) : value)),
  );
  return makeBatch(context, storagesOf(schema), stored);
}

export const int = (bits, signed = true) => ({ kind: "int", bits, signed });
export const list = (item) => ({ kind: "list", item });
export const membersOf = (types) => Object.entries(types).map(([name, type]) => ({ name, type }));
export const struct = (types) => ({ kind: "struct", members: membersOf(types) });

export const monthDayNano = (months, days, nanoseconds) =>
  Buffer.concat([littleEndian(months, 4), littleEndian(days, 4), littleEndian(nanoseconds, 8)]);
