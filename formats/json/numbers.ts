import { MAX_NARROW_DECIMAL_PRECISION } from "../../columns/storage.ts";
import { type DataType, MAX_DECIMAL_PRECISION } from "../../columns/types.ts";
import { readFloat } from "../text/floats.ts";
import type { NumberFacts } from "./shape.ts";

/** Written with a point or an exponent, or one that only a float has. */
const FRACTION = 1;
const NEGATIVE = 2;
const BESIDE_INT64 = 4;
const BESIDE_UINT64 = 8;
const BESIDE_FLOAT64 = 16;

/** Any number of this many characters fits an int64 if it is whole, and survives as a float64. */
const SURE_LENGTH = 15;
const PARTS = /^-?(\d+)(?:\.(\d+))?(?:e(.+))?$/i;

function integerFlags(text: string): number {
  if (text.length <= SURE_LENGTH) return 0;
  if (text.length > MAX_DECIMAL_PRECISION) return BESIDE_INT64 | BESIDE_UINT64;
  const value = BigInt(text);
  return (BigInt.asIntN(64, value) === value ? 0 : BESIDE_INT64) | (value < 2n ** 64n ? 0 : BESIDE_UINT64);
}

/** Adds a number, as JSON writes it, to what is known. */
export function addNumber(facts: NumberFacts, text: string): void {
  const [, whole, fraction = "", exponent] = PARTS.exec(text) ?? [];
  if (whole === undefined) {
    facts.flags |= FRACTION;
    facts.wholeDigits = Infinity;
    return;
  }
  const isInteger = fraction === "" && exponent === undefined && text !== "-0";
  facts.flags |= (isInteger ? integerFlags(text) : FRACTION) | (text[0] === "-" ? NEGATIVE : 0);
  const isSure = text.length <= SURE_LENGTH && exponent === undefined;
  if (!isSure && !(facts.flags & BESIDE_FLOAT64) && !readFloat(text).survives) facts.flags |= BESIDE_FLOAT64;

  const digits = whole + fraction;
  let [first, end] = [0, digits.length];
  while (digits[first] === "0") first++;
  if (first === end) return;
  while (digits[end - 1] === "0") end--;
  const point = whole.length + Number(exponent ?? 0);
  facts.wholeDigits = Math.max(facts.wholeDigits, point - first);
  facts.scale = Math.max(facts.scale, end - point);
}

export function hasLongNumber({ flags, wholeDigits }: NumberFacts): boolean {
  return (flags & BESIDE_FLOAT64) !== 0 || (!(flags & FRACTION) && wholeDigits > MAX_DECIMAL_PRECISION);
}

export function typeOfJsonNumbers({ flags, wholeDigits, scale }: NumberFacts): DataType {
  if (!(flags & (FRACTION | BESIDE_INT64))) return { kind: "int", bits: 64, signed: true };
  if (!(flags & (FRACTION | NEGATIVE | BESIDE_UINT64))) return { kind: "int", bits: 64, signed: false };
  if (flags & FRACTION && !(flags & BESIDE_FLOAT64)) return { kind: "float", bits: 64 };
  const precision = [MAX_NARROW_DECIMAL_PRECISION, MAX_DECIMAL_PRECISION].find(
    (most) => wholeDigits + scale <= most,
  );
  return precision === undefined ? { kind: "string" } : { kind: "decimal", precision, scale };
}
