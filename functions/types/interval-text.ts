// One interval, as numbers, as text and as Arrow's bytes.

import type { DataType } from "../../columns/types.ts";
import type { Expression } from "../expression.ts";
import { DAY, HOUR, hasLength, MINUTE, SECOND, unitNamed } from "./time-units.ts";

export const INTERVAL: DataType = { kind: "interval", unit: "monthDayNano" };

/** None of the three is a fixed number of the next. */
export type IntervalValue = readonly [months: bigint, days: bigint, nanos: bigint];

/** In the order in which they are added. */
export const INTERVAL_PARTS = ["month", "day", "microsecond", "nanosecond"] as const;
export type IntervalPart = (typeof INTERVAL_PARTS)[number];

/** An int64 for each part that may be other than 0, and for at least one. The interval is null where any is. */
export type IntervalParts = ReadonlyMap<IntervalPart, Expression>;

export const DAYS_PER_MONTH = 30n;
const AMOUNT =
  /\s*(?:([+-]?)(\d{1,20}):(?:([0-5]?\d)(?::([0-5]?\d(?:\.\d{0,30})?))?)?|([+-]?\d{1,20}(?:\.\d{0,30})?)\s*([a-z]+))/giy;

/** A half goes away from zero. */
function nearest(dividend: bigint, divisor: bigint): bigint {
  return (2n * dividend + (dividend < 0n ? -divisor : divisor)) / (2n * divisor);
}

/** As in DuckDB, a fraction of a year is rounded to months, and any other is handed down as far as microseconds. */
function amountOf(count: string, word: string): IntervalValue | undefined {
  const unit = unitNamed(word);
  if (!unit || !hasLength(unit)) return undefined;
  const [whole, fraction = ""] = count.split(".");
  const [digits, one] = [BigInt(whole + fraction), 10n ** BigInt(fraction.length)];
  const { months = 0, nanos = 0n } = unit;
  const inMonths = digits * BigInt(months);
  if (months >= 12) return [nearest(inMonths, one), 0n, 0n];
  const rest = (inMonths % one) * DAYS_PER_MONTH * DAY + digits * nanos;
  const days = months > 0 || nanos >= DAY ? rest / (one * DAY) : 0n;
  const tick = nanos === 1n ? 1n : 1000n;
  return [inMonths / one, days, nearest(rest - days * one * DAY, one * tick) * tick];
}

/** Such as `1 year 2 days 03:04:05` or `90 min ago`. A number alone is seconds. */
export function intervalFromText(given: string): IntervalValue | undefined {
  const trimmed = given.trim().replace(/^@/, "");
  const isAgo = /\sago$/i.test(trimmed);
  const text = /^[+-]?[\d.]+$/.test(trimmed)
    ? `${trimmed}s`
    : isAgo
      ? trimmed.slice(0, -3).trimEnd()
      : trimmed;
  const sum: [bigint, bigint, bigint] = [0n, 0n, 0n];
  let length = 0;
  for (const [written, sign, hours, minutes = "0", seconds = "0", count, word] of text.matchAll(AMOUNT)) {
    const amounts = count
      ? [amountOf(count, word)]
      : [amountOf(sign + hours, "h"), amountOf(sign + minutes, "m"), amountOf(sign + seconds, "s")];
    for (const amount of amounts) {
      if (!amount) return undefined;
      for (const [place, part] of amount.entries()) sum[place] += isAgo ? -part : part;
    }
    length += written.length;
  }
  return length > 0 && length === text.length ? sum : undefined;
}

export function intervalText([months, days, nanos]: IntervalValue): string {
  const words = Object.entries({ year: months / 12n, month: months % 12n, day: days })
    .filter(([, count]) => count !== 0n)
    .map(([unit, count]) => `${count} ${unit}${count * count === 1n ? "" : "s"}`);
  if (nanos === 0n && words.length > 0) return words.join(" ");
  const size = nanos < 0n ? -nanos : nanos;
  const clock = [size / HOUR, (size % HOUR) / MINUTE, (size % MINUTE) / SECOND].map((part) =>
    String(part).padStart(2, "0"),
  );
  const fraction = `.${String(size % SECOND).padStart(9, "0")}`.replace(/\.?0*$/, "");
  return [...words, `${nanos < 0n ? "-" : ""}${clock.join(":")}${fraction}`].join(" ");
}

/** Of any of Arrow's three kinds, which differ in length. */
export function intervalFromBytes({ buffer, byteOffset, length }: Uint8Array): IntervalValue {
  const view = new DataView(buffer, byteOffset, length);
  const word = (at: number): bigint => BigInt(view.getInt32(at, true));
  if (length === 4) return [word(0), 0n, 0n];
  return length === 8 ? [0n, word(0), word(4) * 1_000_000n] : [word(0), word(4), view.getBigInt64(8, true)];
}

/** Unset if it does not fit. */
export function intervalBytes([months, days, nanos]: IntervalValue): Uint8Array | undefined {
  if (
    BigInt.asIntN(32, months) !== months ||
    BigInt.asIntN(32, days) !== days ||
    BigInt.asIntN(64, nanos) !== nanos
  )
    return undefined;
  const bytes = Buffer.alloc(16);
  bytes.writeInt32LE(Number(months), 0);
  bytes.writeInt32LE(Number(days), 4);
  bytes.writeBigInt64LE(nanos, 8);
  return bytes;
}
