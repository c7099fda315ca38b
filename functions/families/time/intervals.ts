// Intervals that vary by row, and arithmetic on them. See functions/types/intervals.ts.

import { isDeepStrictEqual } from "node:util";
import type { DataType } from "../../../columns/types.ts";
import { kernelsOf } from "../../../generated/families/time-kernels.ts";
import { defineByRow, RowFault, readBytes, readText } from "../../by-row.ts";
import { attempting, castTo, remainderOf } from "../../casts/cast.ts";
import { describe, inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import { inputsOf, operationOf } from "../../expression.ts";
import { foldConstants } from "../../fold.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import { callOrFold } from "../../registry.ts";
import { asNumber, asUnitCount } from "../../scalar/inputs.ts";
import { failure } from "../../scalar/logic.ts";
import { multipleOf, SUM_MULTIPLES } from "../../scalar/time.ts";
import { constantOf, literalOf } from "../../types/constants.ts";
import { boundsOf, decimalOf, FLOAT64, INT64, STRING } from "../../types/exact-types.ts";
import type { IntervalPart, IntervalParts } from "../../types/interval-text.ts";
import {
  DAYS_PER_MONTH,
  INTERVAL,
  INTERVAL_PARTS,
  intervalBytes,
  intervalFromBytes,
  intervalFromText,
  intervalText,
} from "../../types/interval-text.ts";
import { intervalOf, isSpan, PACK_INTERVAL, partsOfInterval } from "../../types/intervals.ts";
import { type CalendarUnit, DAY, SECOND, TIMESTAMP, tickOf } from "../../types/time-units.ts";
import { widen } from "../../types/widen.ts";
import { inUnit, pairOfPoints, unitFor } from "./inputs.ts";

const NANOSECONDS = decimalOf(26, 0);
const MICROS_PER_DAY = DAY / 1000n;

const PACK = defineOperation({
  name: PACK_INTERVAL,
  run: ({ machine, state, to, inputs: [months, days, micros, nanos], rows }) =>
    kernelsOf(machine).packIntervals(
      state,
      to.values,
      months.values,
      days.values,
      micros.values,
      nanos.values,
      rows,
    ),
});

const MEASURE = defineOperation({
  name: "intervalLength",
  run: ({ machine, state, to, inputs: [months, days, micros, nanos], rows }) =>
    kernelsOf(machine).measureIntervals(
      state,
      to.values,
      months.values,
      days.values,
      micros.values,
      nanos.values,
      rows,
    ),
});

/** The detail is the place of a part. */
const UNPACK = defineOperation<number>({
  name: "intervalPart",
  run: ({ machine, to, inputs: [from], detail, rows }) =>
    kernelsOf(machine).unpackIntervals(to.values, from.values, detail, rows),
});

const SCALE = defineOperation<{ readonly divides: boolean }>({
  name: "scaleInterval",
  run: ({ machine, state, to, inputs: [from, factors], detail: { divides }, rows }) =>
    kernelsOf(machine).scaleIntervals(state, to.values, from.values, factors.values, divides, rows),
});

const PRINT = defineByRow(
  "printInterval",
  [readBytes],
  () => (bytes) => intervalText(intervalFromBytes(bytes)),
);

const PARSE = defineByRow("parseInterval", [readText], () => (text) => {
  const value = intervalFromText(text);
  return value ? (intervalBytes(value) ?? RowFault.OVERFLOW) : RowFault.MALFORMED;
});
attempting(PARSE);
attempting(PACK);

export function packInterval(counts: readonly Expression[]): Expression {
  const shown = counts.flatMap((count, place) =>
    count.kind === "constant" && count.value === 0n ? [] : `$${place} ${INTERVAL_PARTS[place]}s`,
  );
  return callOf(PACK, INTERVAL, counts, { mayFail: true, template: `interval(${shown.join(", ")})` });
}

/** For each of `INTERVAL_PARTS`, of an interval or a duration. */
export function countsIn(span: Expression): Expression[] {
  if (span.type.kind === "interval")
    return INTERVAL_PARTS.map((part, detail) =>
      callOf(UNPACK, INT64, [span], { detail, template: `${part}s($0)` }),
    );
  const tick = tickOf(span.type);
  const zero = constantOf(INT64, 0n);
  return tick === 1n
    ? [zero, zero, zero, multipleOf(span, 1n)]
    : [zero, zero, multipleOf(span, tick / 1000n), zero];
}

/** An interval of any of Arrow's kinds, a duration, or text. */
export function asInterval(what: string, given: Expression): Expression {
  const { type } = given;
  if (type.kind === "null" || isDeepStrictEqual(type, INTERVAL)) return widen(given, INTERVAL);
  if (isSpan(type)) return intervalOf(partsOfInterval(given));
  if (type.kind === "string") return castTo(given, INTERVAL);
  throw wrongType(what, "an interval", given);
}

export function inWholeMicroseconds(parts: IntervalParts): IntervalParts {
  const [micros = constantOf(INT64, 0n), nanos] = [parts.get("microsecond"), parts.get("nanosecond")];
  if (!nanos) return parts;
  const refusal = failure(
    "An interval with digits below the microsecond can be added only to a TIMESTAMP_NS.",
    INT64,
    nanos,
  );
  const whole = new Map(parts).set(
    "microsecond",
    callOrFold("when", callOrFold("ne", nanos, 0), refusal, callOrFold("add", micros, nanos)),
  );
  whole.delete("nanosecond");
  return whole;
}

/** A count that may have a fraction, in steps of which it has `size` each. Only microseconds are rounded. */
export function stepsOf(what: string, count: Expression, size: bigint, part: IntervalPart): Expression {
  const number = count.type.kind === "string" ? castTo(count, FLOAT64) : asNumber(what, count);
  const steps = callOrFold("mul", number, size);
  return part === "microsecond" ? foldConstants(castTo(steps, INT64)) : asUnitCount(what, steps);
}

/** The length of an interval, with months of 30 days. Intervals compare as these do. */
export function nanosIn(interval: Expression): Expression {
  const mayFail = operationOf(interval) === PACK_INTERVAL;
  const template = interval.kind === "call" && mayFail ? interval.template : inTemplate(describe(interval));
  return callOf(MEASURE, NANOSECONDS, mayFail ? inputsOf(interval) : countsIn(interval), {
    mayFail,
    template,
  });
}

/** An interval's year has 365.25 days here, and its other months 30. */
function secondsIn(span: Expression): Expression {
  const seconds = [...partsOfInterval(span)].map(([part, count]) => {
    if (part === "microsecond" || part === "nanosecond")
      return callOrFold("div", count, part === "microsecond" ? 1e6 : 1e9);
    const days =
      part === "day"
        ? count
        : callOrFold(
            "add",
            callOrFold("mul", count, DAYS_PER_MONTH),
            callOrFold("mul", callOrFold("intDiv", count, 12), 5.25),
          );
    return callOrFold("mul", widen(days, FLOAT64), DAY / SECOND);
  });
  return seconds.reduce((sum, part) => callOrFold("add", sum, part));
}

export function castInterval(input: Expression, type: DataType): Expression | undefined {
  if (type.kind === "string") return callOf(PRINT, STRING, [input], { template: "$0" });
  if (input.type.kind === "string") return callOf(PARSE, INTERVAL, [input], { mayFail: true });
  return type.kind === "interval" && isSpan(input.type) ? asInterval("cast()", input) : undefined;
}

function sumOfIntervals(sign: "+" | "-", inputs: readonly Expression[]): Expression {
  const [a, b] = inputs.map((input) => partsOfInterval(asInterval(sign, input)));
  return intervalOf(
    INTERVAL_PARTS.map((part) => [
      part,
      callOrFold(sign === "+" ? "add" : "sub", a.get(part) ?? 0, b.get(part) ?? 0),
    ]),
  );
}

function scaledInterval(sign: "*" | "/", span: Expression, given: Expression): Expression {
  const [interval, factor] = [asInterval(sign, span), asNumber(sign, given)];
  if (sign === "*" && factor.type.kind === "int")
    return intervalOf(
      [...partsOfInterval(interval)].map(([part, count]) => [
        part,
        callOrFold("mul", count, widen(factor, INT64)),
      ]),
    );
  const particulars = { detail: { divides: sign === "/" }, mayFail: true, template: `($0 ${sign} $1)` };
  return callOf(SCALE, INTERVAL, [interval, widen(factor, FLOAT64)], particulars);
}

/**
 * The sum of a group's intervals, part by part, divided by `count`. What a part leaves over is handed down to the next,
 * as far as microseconds. Hours become days only where they are too many for an interval, as those of many rows soon are.
 *
 * @param sumOf gives the aggregate of one part
 */
export function sumOver(
  span: Expression,
  sumOf: (part: Expression) => Expression,
  count: Expression,
): Expression {
  const parts = partsOfInterval(span);
  const [months, days, micros, nanos] = INTERVAL_PARTS.map((name) => {
    const part = parts.get(name);
    return part ? sumOf(widen(part, decimalOf(19, 0))) : literalOf(0);
  });
  const [over, rest] = (["intDiv", "mod"] as const).map(
    (name) => (total: Expression) => callOrFold(name, total, count),
  );
  const spareDays = callOrFold("mul", rest(months), DAYS_PER_MONTH);
  const spareMicros = callOrFold("mul", callOrFold("add", rest(days), rest(spareDays)), MICROS_PER_DAY);
  const exact = over(
    callOrFold("add", callOrFold("mul", callOrFold("add", micros, spareMicros), 1000), nanos),
  );
  const clock = callOrFold(
    "when",
    callOrFold("eq", nanos, 0),
    callOrFold("sub", exact, callOrFold("mod", exact, 1000)),
    exact,
  );
  const carried = callOrFold(
    "when",
    callOrFold("gt", callOrFold("abs", clock), boundsOf(INT64).greatest),
    callOrFold("intDiv", clock, DAY),
    0,
  );
  const [month, day, nanosecond] = [
    over(months),
    callOrFold("add", callOrFold("add", over(days), over(spareDays)), carried),
    callOrFold("sub", clock, callOrFold("mul", carried, DAY)),
  ].map((part) => castTo(part, INT64));
  const microsecond = callOrFold("intDiv", nanosecond, 1000);
  return callOrFold(
    "when",
    callOrFold("gt", count, 0),
    packInterval([month, day, microsecond, callOrFold("mod", nanosecond, 1000)]),
  );
}

/** The time that has passed, in days of 24 hours and what is left. */
function timeBetween(inputs: readonly Expression[]): Expression {
  const [end, start] = pairOfPoints("-", inputs);
  const tick = tickOf(end.type);
  const ticks = callOf(SUM_MULTIPLES, INT64, [end, start], {
    detail: [1n, -1n],
    mayFail: true,
    template: "($0 - $1)",
  });
  const days = callOrFold("intDiv", ticks, DAY / tick);
  const rest = callOf(SUM_MULTIPLES, INT64, [ticks, days], {
    detail: [1n, -DAY / tick],
    template: `($0 % ${DAY / tick})`,
  });
  return intervalOf([
    ["day", days],
    [tick === 1n ? "nanosecond" : "microsecond", rest],
  ]);
}

/** What functions/scalar/arithmetic.ts leaves to this family. Unset where the types have no such operator. */
export function calculate(
  sign: "+" | "-" | "*" | "/",
  inputs: readonly Expression[],
): Expression | undefined {
  const [a, b] = inputs;
  if (inputs.length === 1) return sign === "-" ? scaledInterval("*", a, literalOf(-1)) : a;
  const hasSpan = isSpan(a.type) || isSpan(b.type);
  if (sign === "*" || sign === "/") {
    if (!hasSpan) return undefined;
    return sign === "*" && !isSpan(a.type) ? scaledInterval(sign, b, a) : scaledInterval(sign, a, b);
  }
  if (hasSpan) return sumOfIntervals(sign, inputs);
  if (sign === "-") return timeBetween(inputs);
  const [date, time] = a.type.kind === "time" ? [b, a] : [a, b];
  if (date.type.kind === "null" || time.type.kind === "null")
    return widen(date.type.kind === "null" ? date : time, TIMESTAMP);
  if (date.type.kind !== "date" || time.type.kind !== "time") return undefined;
  const unit = unitFor([time]);
  const ticks = multipleOf(inUnit(time, unit), 1n);
  return callOrFold("addInterval", date, ticks, unit);
}

/** Months, days and the clock each give their own parts, so 36 hours have no day. */
export function partOfInterval(
  what: string,
  span: Expression,
  { name, months: size, nanos: length, cycle }: CalendarUnit,
): Expression {
  if (name === "epoch") return secondsIn(span);
  const [months, days, micros, nanos] = countsIn(asInterval(what, span));
  const month = callOrFold("mod", months, 12);
  if (name === "month") return month;
  if (name === "quarter") return callOrFold("add", callOrFold("intDiv", month, 3), 1);
  if (size !== undefined) return callOrFold("intDiv", months, size);
  if (name === "day") return days;
  const clock = callOrFold("add", multipleOf(micros, 1000n), nanos);
  if (length !== undefined && cycle !== undefined)
    return callOrFold("intDiv", name === "hour" ? clock : callOrFold("mod", clock, cycle), length);
  throw wrongType(what, `a date or a timestamp for "${name}"`, span);
}

export function truncateInterval(
  interval: Expression,
  { months: size, nanos: length }: CalendarUnit,
): Expression {
  const [months, days, micros] = countsIn(interval);
  const cut = (count: Expression, step: bigint): Expression =>
    callOrFold("sub", count, callOrFold("mod", count, step));
  if (length === undefined) return intervalOf([["month", cut(months, BigInt(size ?? 12))]]);
  if (length >= DAY)
    return intervalOf([
      ["month", months],
      ["day", cut(days, length / DAY)],
    ]);
  return length === 1n
    ? interval
    : intervalOf([
        ["month", months],
        ["day", days],
        ["microsecond", cut(micros, length / 1000n)],
      ]);
}

/** Of the same length, with under 30 days and under 24 hours, neither of them negative. */
export function normalizedInterval(what: string, given: Expression): Expression {
  const [months, days, micros, nanos] = countsIn(asInterval(what, given));
  const carry = (count: Expression, cycle: bigint): [rest: Expression, carried: Expression] => {
    const rest = remainderOf(count, cycle, INT64);
    return [rest, callOrFold("intDiv", callOrFold("sub", count, rest), cycle)];
  };
  const [nanosecond, moreMicros] = carry(nanos, 1000n);
  const [microsecond, moreDays] = carry(callOrFold("add", micros, moreMicros), MICROS_PER_DAY);
  const [day, moreMonths] = carry(callOrFold("add", days, moreDays), DAYS_PER_MONTH);
  return packInterval([callOrFold("add", months, moreMonths), day, microsecond, nanosecond]);
}
