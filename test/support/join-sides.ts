import { referenceTo } from "../../functions/expression.ts";
import { bindCall } from "../../functions/registry.ts";
import { KiB, MiB } from "../../memory/sizes.ts";
import { KINDS } from "./join-rig.ts";
import { randomIntegers } from "./tables.ts";

export const INT32 = { kind: "int", bits: 32, signed: true };
export const INT64 = { kind: "int", bits: 64, signed: true };
export const STRING = { kind: "string" };
export const SMALL = { limit: 4 * MiB, batchBytes: 16 * KiB };
export const BOTH_WAYS = KINDS.flatMap((how) => ["left", "right"].map((build) => ({ how, build })));

export function side(types, count, rowAt) {
  const schema = types.map((type, column) => ({ name: `c${column}`, type }));
  return { schema, rows: Array.from({ length: count }, (_, row) => rowAt(row)) };
}

/** A key, an id and a text, with some nulls. Keys `stride` apart are too sparse for a dense index. */
export function drawn(count, keys, seed, stride = 1) {
  const next = randomIntegers(seed);
  return side([INT64, INT32, STRING], count, (row) => [
    next(20) === 0 ? null : (next(keys) - 9) * stride,
    row,
    next(10) === 0 ? null : "x".repeat(next(20)),
  ]);
}

export function idsAscend(left, right) {
  return {
    condition: bindCall("lt", [referenceTo(left.schema[1]), referenceTo(right.schema[1])]),
    passes: (a, b) => a[1] < b[1],
  };
}
