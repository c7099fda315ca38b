import * as layout from "../../../kernels/layout/parquet-write.ts";
import type { Machine } from "../../../runtime/machine.ts";
import { pastPrefix } from "../statistics.ts";
import { STATISTICS } from "../structs.ts";
import type { Leaf } from "./schema.ts";
import { binary, bool, type Encoded, i64, struct } from "./thrift.ts";

const MOST_BOUND_BYTES = layout.BOUND_KEPT_BYTES - 1;
const LAST_CODE_POINT = 0x10ffff;
const SURROGATES = { first: 0xd800, after: 0xe000 };
const SIGN_BIT = 0x80;

function readBound(machine: Machine, bound: number): Buffer {
  return Buffer.from(machine.bytes(bound + layout.BOUND_VALUE, machine.getU32(bound)));
}

/** A prefix is a lower bound. That of a text ends between characters. */
function shorten(value: Buffer, isText: boolean): Buffer {
  let length = MOST_BOUND_BYTES;
  while (isText && (value[length] & 0xc0) === 0x80) length--;
  return value.subarray(0, length);
}

/** As `pastPrefix`, but what it gives is text too. */
function textPastPrefix(prefix: Buffer): Buffer | undefined {
  const points = Array.from(prefix.toString(), (character) => character.codePointAt(0) ?? 0);
  const last = points.findLastIndex((point) => point < LAST_CODE_POINT);
  if (last < 0) return undefined;
  const next = points[last] + 1 === SURROGATES.first ? SURROGATES.after : points[last] + 1;
  return Buffer.from(String.fromCodePoint(...points.slice(0, last), next));
}

/** Either zero may stand for both, so the least is written as -0 and the greatest as +0. */
function signZero(float: Buffer, sign: number): void {
  const last = float.length - 1;
  if (float.every((byte, at) => byte === 0 || (at === last && byte === SIGN_BIT))) float[last] = sign;
}

/** Widens the first of these bounds to hold the others, and gives its address. */
export function uniteBounds(
  machine: Machine,
  { format }: Leaf,
  [united, ...others]: readonly number[],
): number {
  const isBytes = format.order === layout.ORDER_BYTES || format.order === layout.ORDER_SIGNED_BYTES;
  for (const bounds of others) {
    const state = machine.getU32(bounds + layout.BOUNDS_STATE);
    if (state === layout.BOUNDS_HAVE_NAN) machine.setU32(united + layout.BOUNDS_STATE, state);
    if (state !== layout.BOUNDS_KNOWN) continue;
    for (const bound of [bounds + layout.BOUNDS_LEAST, bounds + layout.BOUNDS_GREATEST]) {
      // With its length, a bound is a PLAIN value of any width.
      const [value, length] = [bound + layout.BOUND_VALUE, machine.getU32(bound)];
      const start = isBytes ? bound : value;
      machine.kernels.parquetWidenBounds(
        united,
        start,
        value + length - start,
        isBytes ? 0 : length,
        format.order,
      );
    }
  }
  return united;
}

/**
 * A chunk with a NaN gets no bounds. Readers that sort NaN above all numbers would otherwise skip the chunk
 * when they look for it.
 */
export function encodeStatistics(machine: Machine, leaf: Leaf, bounds: number, nullCount: number): Encoded {
  const nulls = i64(nullCount);
  if (machine.getU32(bounds + layout.BOUNDS_STATE) !== layout.BOUNDS_KNOWN)
    return struct(STATISTICS, { nulls });
  const least = readBound(machine, bounds + layout.BOUNDS_LEAST);
  const greatest = readBound(machine, bounds + layout.BOUNDS_GREATEST);
  if (leaf.format.order === layout.ORDER_FLOAT) {
    signZero(least, SIGN_BIT);
    signZero(greatest, 0);
  }
  const isExact = (bound: Buffer): boolean => bound.length <= MOST_BOUND_BYTES;
  const above = leaf.isText ? textPastPrefix : pastPrefix;
  const upper = isExact(greatest) ? greatest : above(shorten(greatest, leaf.isText));
  if (upper === undefined) return struct(STATISTICS, { nulls });
  return struct(STATISTICS, {
    nulls,
    greatest: binary(upper),
    least: binary(shorten(least, leaf.isText)),
    isGreatestExact: bool(isExact(greatest)),
    isLeastExact: bool(isExact(least)),
    nans: leaf.format.order === layout.ORDER_FLOAT ? i64(0) : undefined,
  });
}
