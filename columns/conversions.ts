// Which types convert to which without loss, as when several files differ in a column, and the ranges that values
// must keep to.

import { isDeepStrictEqual } from "node:util";
import type { Machine } from "../runtime/machine.ts";
import { matchExactly, type NameMatch, unmatched } from "./column-names.ts";
import {
  childrenOf,
  type DataType,
  fractionDigitsOf,
  isNested,
  MAX_DECIMAL_PRECISION,
  MAX_NARROW_DECIMAL_PRECISION,
  type Member,
  type NestedType,
} from "./types.ts";
import { SECONDS_PER_DAY } from "./value-text.ts";

/** How a column becomes one of another type with the same values. All but the first two check each value. */
export type Conversion =
  | { readonly kind: "copy" | "nulls" | "to float64" | "to text" | "reshape" }
  | { readonly kind: "integers"; readonly factor: number }
  | { readonly kind: "to 128 bits"; readonly addedDigits: number };

/** Larger factors are not exact as floats, or not within 64 bits. */
const MOST_ADDED_DIGITS = 18;

function scaling(digits: number): Conversion | undefined {
  return digits >= 0 && digits <= MOST_ADDED_DIGITS ? { kind: "integers", factor: 10 ** digits } : undefined;
}

/** The decimal that holds a decimal or an integer. */
function digitsOf(type: DataType): { precision: number; scale: number } | undefined {
  if (type.kind !== "int") return type.kind === "decimal" ? type : undefined;
  return { precision: Math.ceil((type.bits - Number(type.signed)) * Math.log10(2)), scale: 0 };
}

function hasUnit(type: DataType): type is Extract<DataType, { kind: "timestamp" | "time" | "duration" }> {
  return type.kind === "timestamp" || type.kind === "time" || type.kind === "duration";
}

/** It drops no member, and those that it adds are null. */
function nestedConversion(from: NestedType, to: DataType, match: NameMatch): Conversion | undefined {
  if (!isNested(to) || from.kind !== to.kind || from.kind === "union") return undefined;
  const [sources, targets] = [childrenOf(from), childrenOf(to)];
  const places = match(targets, sources);
  const inner = places.flatMap((place, index) =>
    place < 0 ? [] : (conversionBetween(sources[place].type, targets[index].type, match) ?? []),
  );
  if (inner.length < sources.length) return undefined;
  const isSame =
    places.every((place, index) => place === index) && inner.every(({ kind }) => kind === "copy");
  return { kind: isSame ? "copy" : "reshape" };
}

/** Unset where there is no such conversion. `match` pairs the members of structs. */
export function conversionBetween(
  from: DataType,
  to: DataType,
  match: NameMatch = matchExactly,
): Conversion | undefined {
  if (isDeepStrictEqual(from, to)) return { kind: "copy" };
  if (from.kind === "null") return { kind: "nulls" };
  if (isNested(from)) return nestedConversion(from, to, match);
  if (from.kind === "string" && to.kind === "string") return { kind: "copy" };
  if ((from.kind === "string" || from.kind === "binary") && to.kind === "binary") return { kind: "copy" };
  if (from.kind === "binary" && to.kind === "string") return { kind: "to text" };
  if (from.kind === "int" && to.kind === "int") return scaling(0);
  if ((from.kind === "int" || from.kind === "float") && to.kind === "float" && to.bits === 64)
    return { kind: "to float64" };
  if (hasUnit(from) && hasUnit(to) && from.kind === to.kind) {
    return from.unit === to.unit
      ? { kind: "copy" }
      : scaling(fractionDigitsOf(to.unit) - fractionDigitsOf(from.unit));
  }
  const digits = digitsOf(from);
  if (digits && to.kind === "decimal" && to.precision - to.scale >= digits.precision - digits.scale) {
    const addedDigits = to.scale - digits.scale;
    if (to.precision <= MAX_NARROW_DECIMAL_PRECISION) return scaling(addedDigits);
    return addedDigits >= 0 ? { kind: "to 128 bits", addedDigits } : undefined;
  }
  return undefined;
}

function candidateFor(a: DataType, b: DataType): DataType {
  if (a.kind === "int" && b.kind === "int") {
    const signed = a.signed || b.signed;
    const needed = Math.max(
      ...[a, b].map(({ bits, signed: isSigned }) => (signed && !isSigned ? 2 * bits : bits)),
    );
    return { kind: "int", signed, bits: ([8, 16, 32] as const).find((bits) => bits >= needed) ?? 64 };
  }
  if (a.kind === "float" || b.kind === "float") return { kind: "float", bits: 64 };
  const [first, second] = [a, b].map(digitsOf);
  if (first && second) {
    const scale = Math.max(first.scale, second.scale);
    const whole = Math.max(first.precision - first.scale, second.precision - second.scale);
    return { kind: "decimal", precision: Math.min(whole + scale, MAX_DECIMAL_PRECISION), scale };
  }
  if (hasUnit(a) && hasUnit(b)) return fractionDigitsOf(a.unit) >= fractionDigitsOf(b.unit) ? a : b;
  // An annotation holds only where both have it, and then they are the same.
  return { kind: a.kind === "binary" || b.kind === "binary" ? "binary" : "string" };
}

function commonMembers(a: readonly Member[], b: readonly Member[], match: NameMatch): Member[] | undefined {
  const places = match(a, b);
  const shared = a.flatMap(({ name, type: own }, index) => {
    const type = places[index] < 0 ? own : commonType(own, b[places[index]].type, match);
    return type ? { name, type } : [];
  });
  return shared.length === a.length ? [...shared, ...unmatched(b, places)] : undefined;
}

/** A type that both convert to, if there is one. A struct has the members of both, as the first spells them. */
export function commonType(a: DataType, b: DataType, match: NameMatch = matchExactly): DataType | undefined {
  if (isDeepStrictEqual(a, b) || b.kind === "null") return a;
  if (a.kind === "null") return b;
  if (a.kind === "list" && b.kind === "list") {
    const item = commonType(a.item, b.item, match);
    return item && { kind: "list", item };
  }
  if (a.kind === "map" && b.kind === "map") {
    const [key, value] = [commonType(a.key, b.key, match), commonType(a.value, b.value, match)];
    return key && value && { kind: "map", key, value };
  }
  if (a.kind === "struct" && b.kind === "struct") {
    const members = commonMembers(a.members, b.members, match);
    return members && { kind: "struct", members };
  }
  const candidate = candidateFor(a, b);
  return conversionBetween(a, candidate) && conversionBetween(b, candidate) ? candidate : undefined;
}

/** Of a type whose storage has room for more than its values. Operators rely on it, so readers check it. */
export type ValueRange = { readonly digits: number } | { readonly ticksPerDay: number };

export const TOO_MANY_DIGITS = "a decimal with more digits than its precision";

export function valueRangeOf(type: DataType): ValueRange | undefined {
  if ("precision" in type) return { digits: type.precision };
  if (type.kind !== "time") return undefined;
  return { ticksPerDay: Number(SECONDS_PER_DAY) * 10 ** fractionDigitsOf(type.unit) };
}

/** What is wrong with one of `count` values of `width` bytes, if anything is. */
export function findOutOfRange(
  { kernels }: Machine,
  range: ValueRange,
  values: number,
  width: number,
  count: number,
): string | undefined {
  if ("digits" in range)
    return kernels.haveAtMostDigits(values, width, count, range.digits) ? undefined : TOO_MANY_DIGITS;
  return kernels.areTimesOfDay(values, width, count, range.ticksPerDay)
    ? undefined
    : "a time outside the day";
}
