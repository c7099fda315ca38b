// Functions of dates and timestamps, in UTC and the Gregorian calendar, with a year 0. Those of a time of day
// take the units from an hour down.
import { type DataType, TIME_UNITS } from "../../columns/types.ts";
import { PERIOD_DAY, PERIOD_WEEK } from "../../kernels/layout/calendar.ts";
import { DIVIDE } from "../../kernels/layout/vectors.ts";
import type { Call, Expression } from "../expression.ts";
import { callOf, wrongType } from "../operation.ts";
import { FLOAT_TO_INTEGER } from "../operations/casts.ts";
import { CALCULATE, TO_FLOAT } from "../operations/numbers.ts";
import {
  ADD_MONTHS,
  NUMBER_MOMENT,
  type Period,
  PLACE_IN_CYCLE,
  SUM_MULTIPLES,
  TRUNCATE_MOMENT,
} from "../operations/time.ts";
import { constantAs, constantOf } from "../types/constants.ts";
import { boundsData, boundsOf, FLOAT64, INT64, isMoment, scaleOf, wideBytes } from "../types/exact-types.ts";
import { rangeOf, widen } from "../types/widen.ts";
import type { Binder } from "./binder.ts";
import {
  asPointInTime,
  DAY,
  SECOND,
  TIMESTAMP,
  type TimeUnit,
  tickOf,
  timeUnitOption,
} from "./time-units.ts";

/** How many whole times `b` goes into `a`, and at least once. */
function ratio(a: bigint, b: bigint): bigint {
  return a > b ? a / b : 1n;
}

/** For the ticks left after a multiple of `cycle` ticks. */
export function remainderOf(input: Expression, cycle: bigint, type: DataType): Call {
  return callOf(PLACE_IN_CYCLE, type, [input], {
    detail: { cycle, divisor: 1n, factor: 1n },
    template: "$0",
  });
}

function periodOf({ period, nanos = DAY }: TimeUnit, type: DataType): Period {
  return { part: period ?? PERIOD_DAY, step: ratio(period === undefined ? nanos : DAY, tickOf(type)) };
}

const hasBoundaries = ({ period, nanos }: TimeUnit): boolean => period !== undefined || nanos !== undefined;

/** Kernels notice by themselves what is beyond 64 bits. */
function checkedAs(type: DataType): Pick<Call, "mayFail" | "data"> {
  return { mayFail: type.kind !== "time", data: type.kind === "date" ? boundsData(type) : undefined };
}

/**
 * An int64, but for "epoch": the seconds since 1970 or midnight, or of a duration, as a float64. Weeks are
 * ISO's. "dayOfWeek" has 0 for Sunday, and "isodow" 7. The parts below a second include the minute's seconds.
 */
const extract: Binder = (what, [given, name]) => {
  const unit = timeUnitOption(what, "part", name, () => true);
  const { part, nanos, cycle } = unit;
  const input =
    given.type.kind === "duration" && unit.name === "epoch" ? given : asPointInTime(what, given, unit);
  const tick = tickOf(input.type);
  const template = `extract($0, "${unit.name}")`;
  if (part !== undefined)
    return callOf(NUMBER_MOMENT, INT64, [input], { detail: { part, step: DAY / tick }, template });
  if (nanos !== undefined && cycle !== undefined) {
    const detail = { cycle: ratio(cycle, tick), divisor: ratio(nanos, tick), factor: ratio(tick, nanos) };
    return callOf(PLACE_IN_CYCLE, INT64, [input], { detail, template });
  }
  const ticks = input.type.kind === "date" ? widen(input, { kind: "timestamp", unit: "s" }) : input;
  const divisor = ratio(SECOND, tick);
  return callOf(TO_FLOAT, FLOAT64, [ticks], { detail: Number(divisor), data: wideBytes(divisor), template });
};

/**
 * The start of the unit that a value is in. Weeks start on Monday. Decades, centuries and millennia zero the
 * year's last digits. The type stays, but a date becomes a timestamp under a unit finer than a day.
 */
const truncate: Binder = (what, [given, name]) => {
  const unit = timeUnitOption(what, "unit", name, hasBoundaries);
  const input = asPointInTime(what, given, unit);
  const { type } = input;
  if (type.kind === "date" && unit.period === undefined) return widen(input, TIMESTAMP);
  const detail = periodOf(unit, type);
  if (detail.part === PERIOD_DAY && detail.step === 1n) return input;
  const template = `truncate($0, "${unit.name}")`;
  return callOf(TRUNCATE_MOMENT, type, [input], { ...checkedAs(type), detail, template });
};

function asCount(what: string, count: Expression): Expression {
  const { type } = count;
  const constant = constantAs(count, INT64);
  if (constant) return constant;
  if (type.kind === "float" && count.kind !== "constant") {
    const template = "wholeNumber($0)";
    return callOf(FLOAT_TO_INTEGER, INT64, [count], {
      detail: { mustBeWhole: true },
      mayFail: true,
      template,
    });
  }
  if (type.kind === "int" || type.kind === "null" || (type.kind === "decimal" && scaleOf(type) === 0))
    return widen(count, INT64);
  throw wrongType(what, "a whole number of units", count, "Use a finer unit, or cast() to int64.");
}

/** The type, or the nearest to it that has steps of `nanos`. */
function fineEnough(type: DataType, nanos: bigint): DataType {
  if (tickOf(type) <= nanos) return type;
  if (type.kind !== "timestamp" && type.kind !== "time") return fineEnough(TIMESTAMP, nanos);
  return fineEnough({ ...type, unit: TIME_UNITS[TIME_UNITS.indexOf(type.unit) + 1] }, nanos);
}

/**
 * Adds a whole number of units: a float with a fraction is `INVALID_INPUT`. A day that the new month lacks
 * becomes its last, and a time wraps around midnight. A unit finer than the type gives a finer type, so a date
 * plus hours is a timestamp. A result beyond the type is `OVERFLOW`.
 */
const addInterval: Binder = (what, [given, givenCount, name]) => {
  const unit = timeUnitOption(what, "unit", name, ({ months, nanos }) => (months ?? nanos) !== undefined);
  const { months, nanos = DAY } = unit;
  const input = asPointInTime(what, given, unit);
  const count = asCount(what, givenCount);
  const type = fineEnough(input.type, nanos);
  const perDay = DAY / tickOf(type);
  const particulars = { ...checkedAs(type), template: `addInterval($0, $1, "${unit.name}")` };
  if (months !== undefined)
    return callOf(ADD_MONTHS, type, [input, count], { ...particulars, detail: { perDay, months } });
  const detail = [tickOf(input.type) / tickOf(type), nanos / tickOf(type)] as const;
  if (isMoment(type)) return callOf(SUM_MULTIPLES, type, [input, count], { ...particulars, detail });
  const withinDay = remainderOf(count, DAY / nanos, INT64);
  return remainderOf(
    callOf(SUM_MULTIPLES, INT64, [input, withinDay], { ...particulars, detail }),
    perDay,
    type,
  );
};

/** The number of a value's unit is `number` × `factor`, and no further from 0 than `most`. */
function numbered(input: Expression, unit: TimeUnit): { number: Expression; factor: bigint; most: bigint } {
  const detail = periodOf(unit, input.type);
  const factor = unit.period === undefined ? ratio(tickOf(input.type), unit.nanos ?? DAY) : 1n;
  const { least, greatest } = rangeOf(input);
  const most = ((least < 0n ? -least : greatest) / detail.step + 1n) * factor;
  const isCounted = detail.part === PERIOD_DAY && detail.step === 1n;
  return {
    number: isCounted ? input : callOf(NUMBER_MOMENT, INT64, [input], { detail, template: "$0" }),
    factor,
    most,
  };
}

/**
 * The unit's boundaries that lie between the two, as an int64 that is positive if the first is later: from
 * 31 December to 1 January is a year. Weeks alone are whole multiples of seven days. Dates and timestamps mix.
 */
const diff: Binder = (what, [given, givenOther, name]) => {
  const unit = timeUnitOption(what, "unit", name, hasBoundaries);
  const [input, other] = [given, givenOther].map((side) => asPointInTime(what, side, unit));
  const untyped = [given, givenOther].find(({ type }) => type.kind === "null");
  if (untyped) return widen(untyped, INT64);
  if (isMoment(input.type) !== isMoment(other.type))
    throw wrongType(what, isMoment(input.type) ? "a second date or timestamp" : "a second time", givenOther);
  const inWeeks = unit.period === PERIOD_WEEK;
  const [a, b] = [input, other].map((side) =>
    numbered(side, inWeeks ? { ...unit, period: PERIOD_DAY } : unit),
  );
  const difference = callOf(SUM_MULTIPLES, INT64, [a.number, b.number], {
    detail: [a.factor, -b.factor],
    mayFail: a.most + b.most > boundsOf(INT64).greatest,
    template: `diff($0, $1, "${unit.name}")`,
  });
  if (!inWeeks) return difference;
  return callOf(CALCULATE, INT64, [difference, constantOf(INT64, 7n)], { detail: DIVIDE, template: "$0" });
};

export const TIME_FUNCTIONS = { extract, truncate, addInterval, diff } satisfies Record<string, Binder>;
