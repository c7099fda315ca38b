import type { Machine } from "../runtime/machine.ts";
import { SECONDS_PER_DAY } from "./time-text.ts";
import { type DataType, fractionDigitsOf } from "./types.ts";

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
