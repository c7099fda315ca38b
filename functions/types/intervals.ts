// An interval travels as Arrow's bytes, and is compared and grouped by its length. Binders see an interval as a
// count of each of its parts. Those of a constant, or of one that the query puts together, are known without
// unpacking it, so `t + INTERVAL (n) DAY` is one addition.

import type { DataType } from "../../columns/types.ts";
import { type Expression, inputsOf, operationOf } from "../expression.ts";
import { family } from "../families.ts";
import { constantOf } from "./constants.ts";
import { INT64 } from "./exact-types.ts";
import type { IntervalPart, IntervalParts, IntervalValue } from "./interval-text.ts";
import {
  INTERVAL,
  INTERVAL_PARTS,
  intervalBytes,
  intervalFromBytes,
  intervalFromText,
} from "./interval-text.ts";
import { tickOf } from "./time-units.ts";
import { widen } from "./widen.ts";

/** The operation that makes an interval of a count of each part. */
export const PACK_INTERVAL = "interval";

/** A length of time. */
export function isSpan({ kind }: DataType): boolean {
  return kind === "interval" || kind === "duration";
}

function countsOf([months, days, nanos]: IntervalValue): Expression[] {
  return [months, days, nanos / 1000n, nanos % 1000n].map((count) => constantOf(INT64, count));
}

export function partsOfInterval(given: Expression): IntervalParts {
  const interval = given.type.kind === "null" ? widen(given, INTERVAL) : given;
  let counts: readonly Expression[];
  if (interval.kind === "constant" && interval.value instanceof Uint8Array)
    counts = countsOf(intervalFromBytes(interval.value));
  else if (interval.kind === "constant" && interval.value === null) counts = [constantOf(INT64, null)];
  else
    counts = operationOf(interval) === PACK_INTERVAL ? inputsOf(interval) : family("time").countsIn(interval);
  const parts = counts.map((count, place) => [INTERVAL_PARTS[place], count] as const);
  const needed = parts.filter(([, count]) => count.kind !== "constant" || count.value !== 0n);
  return new Map(needed.length > 0 ? needed : parts.slice(0, 1));
}

function packed(counts: readonly Expression[]): Expression {
  const known = counts.flatMap((count) =>
    count.kind === "constant" && typeof count.value === "bigint" ? count.value : [],
  );
  const bytes =
    known.length === counts.length && intervalBytes([known[0], known[1], known[2] * 1000n + known[3]]);
  return bytes ? constantOf(INTERVAL, bytes) : family("time").packInterval(counts);
}

export function intervalOf(given: Iterable<readonly [IntervalPart, Expression]>): Expression {
  const parts = new Map(given);
  return packed(INTERVAL_PARTS.map((part) => parts.get(part) ?? constantOf(INT64, 0n)));
}

/** Unset unless it is a constant that spells one. */
export function intervalSpeltBy(text: Expression): Expression | undefined {
  const isText = text.kind === "constant" && text.type.kind === "string";
  const value =
    isText && text.value instanceof Uint8Array && intervalFromText(Buffer.from(text.value).toString());
  // A clock that is too long for an interval may still be added to a timestamp, in microseconds.
  return value && intervalBytes([value[0], value[1], value[2] / 1000n]) ? packed(countsOf(value)) : undefined;
}

/** The parts to add to a value of `type`. Nanoseconds that only some rows might have do not narrow it to 584 years. */
export function partsBeside(type: DataType, interval: Expression): IntervalParts {
  const parts = partsOfInterval(interval);
  const mayHaveNanos = parts.get("nanosecond")?.kind === "call" && interval.type.kind === "interval";
  return mayHaveNanos && tickOf(type) > 1n ? family("time").inWholeMicroseconds(parts) : parts;
}
