import { isDeepStrictEqual } from "node:util";
import { MAX_NARROW_DECIMAL_PRECISION } from "./storage.ts";
import { type DataType, fractionDigitsOf, MAX_DECIMAL_PRECISION } from "./types.ts";

/** How a column becomes one of another type with the same values. All but the first two check each value. */
export type Conversion =
  | { readonly kind: "copy" | "nulls" | "to float64" | "to text" }
  | { readonly kind: "integers"; readonly factor: number }
  | { readonly kind: "to 128 bits"; readonly addedDigits: number };

/** Larger factors are not exact as floats, or not within 64 bits. */
const MOST_ADDED_DIGITS = 18;

function scaling(digits: number): Conversion | undefined {
  return digits >= 0 && digits <= MOST_ADDED_DIGITS ? { kind: "integers", factor: 10 ** digits } : undefined;
}

/** Unset where there is no such conversion. */
export function conversionBetween(from: DataType, to: DataType): Conversion | undefined {
  if (isDeepStrictEqual(from, to)) return { kind: "copy" };
  if (from.kind === "null") return { kind: "nulls" };
  if (from.kind === "string" && to.kind === "binary") return { kind: "copy" };
  if (from.kind === "binary" && to.kind === "string") return { kind: "to text" };
  if (from.kind === "int" && to.kind === "int") return scaling(0);
  if ((from.kind === "int" || from.kind === "float") && to.kind === "float" && to.bits === 64)
    return { kind: "to float64" };
  if (from.kind === "timestamp" && to.kind === "timestamp") {
    return from.unit === to.unit
      ? { kind: "copy" }
      : scaling(fractionDigitsOf(to.unit) - fractionDigitsOf(from.unit));
  }
  if (
    from.kind === "decimal" &&
    to.kind === "decimal" &&
    to.precision - to.scale >= from.precision - from.scale
  ) {
    const addedDigits = to.scale - from.scale;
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
  if (a.kind === "decimal" && b.kind === "decimal") {
    const scale = Math.max(a.scale, b.scale);
    const whole = Math.max(a.precision - a.scale, b.precision - b.scale);
    return { kind: "decimal", precision: Math.min(whole + scale, MAX_DECIMAL_PRECISION), scale };
  }
  if (a.kind === "timestamp" && b.kind === "timestamp")
    return fractionDigitsOf(a.unit) >= fractionDigitsOf(b.unit) ? a : b;
  return b.kind === "binary" ? b : a;
}

/** A type that both convert to, if there is one. */
export function commonType(a: DataType, b: DataType): DataType | undefined {
  if (isDeepStrictEqual(a, b) || b.kind === "null") return a;
  if (a.kind === "null") return b;
  const candidate = candidateFor(a, b);
  return conversionBetween(a, candidate) && conversionBetween(b, candidate) ? candidate : undefined;
}
