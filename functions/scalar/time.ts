// Functions of dates and timestamps, in the Gregorian calendar with a year 0. Those of a time of day take the units
// from an hour down. Named zones, and intervals that vary by row, are left to the time family.

import { isDeepStrictEqual } from "node:util";
import { type DataType, TIME_UNITS } from "../../columns/types.ts";
import { DIVIDE, PERIOD_DAY, PERIOD_WEEK } from "../../kernels/layout/vectors.ts";
import {
  castTo,
  dateInSpark,
  NUMBER_MOMENT,
  numberOfDayInSpark,
  type Period,
  PLACE_IN_CYCLE,
  remainderOf,
} from "../casts/cast.ts";
import type { Call, Expression } from "../expression.ts";
import { family } from "../families.ts";
import { foldConstants } from "../fold.ts";
import type { ScalarFunction } from "../operation.ts";
import { callOf, defineOperation, wrongType } from "../operation.ts";
import type { Speller } from "../spark-spelling.ts";
import { fitted, ifNoneNull, ticksIn, wholeSteps } from "../spark-spelling.ts";
import { constantAs, constantOf, literalOf } from "../types/constants.ts";
import { boundsData, boundsOf, FLOAT64, INT64, isMoment, wideBytes } from "../types/exact-types.ts";
import type { IntervalPart } from "../types/interval-text.ts";
import { intervalOf, isSpan, partsBeside } from "../types/intervals.ts";
import {
  type CalendarUnit,
  DAY,
  hasLength,
  namedZoneOf,
  SECOND,
  TIMESTAMP,
  tickOf,
  UNITS,
  unitNamed,
} from "../types/time-units.ts";
import { rangeOf, scaled, TO_FLOAT, widen } from "../types/widen.ts";
import { CALCULATE } from "./calculate.ts";
import { asPointInTime, asTimestamp, asUnitCount, constantText, timeUnitOption } from "./inputs.ts";

/** The calendar repeats after so many days and months. Spark's own `add_months` gets one such era, and so cannot overflow. */
const [ERA_DAYS, ERA_MONTHS] = [146_097, 4800];

export function monthsLaterInSpark(days: string, months: string): string {
  const [day, month] = [`pmod(${days}, ${ERA_DAYS})`, `pmod(${months}, ${ERA_MONTHS})`];
  return `(${days} - ${day} + (${months} - ${month}) DIV ${ERA_MONTHS} * ${ERA_DAYS} + unix_date(add_months(date_from_unix_date(INT(${day})), INT(${month}))))`;
}

/** The first day of the period that a date is in. */
function firstDayInSpark(date: string, period: number, { sharing }: Speller): string {
  const days = `BIGINT(unix_date(${date}))`;
  const { months } = UNITS.find((unit) => unit.period === period) as CalendarUnit;
  if (months === undefined)
    return `${days} - weekday(${date})${period === PERIOD_WEEK ? "" : ` - 7 * (weekofyear(${date}) - 1)`}`;
  if (months === 1 || months === 12) return `${days} - ${months === 1 ? "day" : "dayofyear"}(${date}) + 1`;
  return sharing(`(${numberOfDayInSpark(date, period)}) * ${months} - ${12 * 1970}`, (month) =>
    monthsLaterInSpark("0", month),
  );
}

// Any data of these operations is the bounds of the result.

const TRUNCATE_MOMENT = defineOperation<Period>({
  name: "truncateMoment",
  spark: (call, spark) => {
    const { part, step } = call.detail;
    const days =
      part === PERIOD_DAY
        ? wholeSteps(ticksIn(call, spark)[0], step)
        : spark.sharing(dateInSpark(call, step, spark), (date) => firstDayInSpark(date, part, spark));
    return fitted(`(${days}) * ${step}L`, call.type, spark);
  },
  run({ kernels, state, to, inputs: [from], detail: { step, part }, data, rows }) {
    kernels.truncateMoments(state, to.values, from.values, step, part, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

/** The detail is a factor for each input. */
export const SUM_MULTIPLES = defineOperation<readonly [bigint, bigint]>({
  name: "sumMultiples",
  spark: (call, spark) => {
    // Only the sum has to fit, so a product that may not is a decimal.
    const terms = ticksIn(call, spark).map((ticks, place) => {
      const factor = call.detail[place];
      const { least, greatest } = scaled(rangeOf(call.inputs[place]), factor);
      const fits = [least, greatest].every((bound) => BigInt.asIntN(64, bound) === bound);
      return `${ticks} * ${factor}${fits ? "L" : "BD"}`;
    });
    return fitted(terms.join(" + "), call.type, spark);
  },
  run({ kernels, state, to, inputs: [a, b], detail: [aFactor, bFactor], data, rows }) {
    kernels.sumMultiples(state, to.values, a.values, aFactor, b.values, bFactor, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

const ADD_MONTHS = defineOperation<{ readonly perDay: bigint; readonly months: number }>({
  name: "addMonths",
  spark: (call, spark) => {
    const { perDay, months } = call.detail;
    const [ticks, count] = ticksIn(call, spark);
    const day = spark.sharing(wholeSteps(ticks, perDay), (days) =>
      monthsLaterInSpark(days, `${count} * ${months}`),
    );
    const sum = perDay === 1n ? day : `${day} * ${perDay}BD + pmod(${ticks}, ${perDay})`;
    return ifNoneNull(spark, fitted(sum, call.type, spark));
  },
  run({ kernels, state, to, inputs: [from, counts], detail: { perDay, months }, data, rows }) {
    kernels.addMonthsToMoments(state, to.values, from.values, perDay, counts.values, months, rows);
    if (data !== 0) kernels.checkBounds(state, to.values, to.width, data, rows);
  },
});

/** How many whole times `b` goes into `a`, and at least once. */
function ratio(a: bigint, b: bigint): bigint {
  return a > b ? a / b : 1n;
}

function periodOf({ period, nanos = DAY }: CalendarUnit, type: DataType): Period {
  return { part: period ?? PERIOD_DAY, step: ratio(period === undefined ? nanos : DAY, tickOf(type)) };
}

export const hasBoundaries = ({ period, nanos }: CalendarUnit): boolean =>
  period !== undefined || nanos !== undefined;

/** Kernels notice by themselves what is beyond 64 bits. */
function checkedAs(type: DataType): Pick<Call, "mayFail" | "data"> {
  return { mayFail: type.kind !== "time", data: type.kind === "date" ? boundsData(type) : undefined };
}

/**
 * An int64, but for "epoch": the seconds since 1970 or midnight, or of a duration, as a float64. Weeks are
 * ISO's. "dayOfWeek" has 0 for Sunday, and "isodow" 7. The parts below a second include the minute's seconds.
 */
function extract(what: string, [given, name]: readonly Expression[]): Expression {
  const unit = timeUnitOption(what, "part", name, () => true);
  const { part, nanos, cycle } = unit;
  const isEpoch = unit.name === "epoch";
  if (given.type.kind === "null") return widen(given, isEpoch || unit.name === "julian" ? FLOAT64 : INT64);
  const isSeconds = given.type.kind === "duration" && isEpoch;
  if (isSpan(given.type) && !isSeconds) return family("time").partOfInterval(what, given, unit);
  const point = isSeconds ? given : asPointInTime(what, given, unit);
  if ((part ?? cycle) === undefined && !isEpoch) return family("time").derivedPart(what, point, unit);
  const input = namedZoneOf(point.type) && !isEpoch ? family("time").wallClockOf(point) : point;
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
}

/**
 * The start of the unit that a value is in. Weeks start on Monday. Decades, centuries and millennia zero the
 * year's last digits. The type stays, but a date becomes a timestamp under a unit finer than a day.
 */
function truncate(what: string, [given, name]: readonly Expression[]): Expression {
  const unit = timeUnitOption(what, "unit", name, hasBoundaries);
  if (given.type.kind === "interval") return family("time").truncateInterval(given, unit);
  const input = asPointInTime(what, given, unit);
  const { type } = input;
  if (namedZoneOf(type))
    return family("time").byWallClock(
      input,
      (local) => truncate(what, [local, name]),
      unit.period === undefined,
    );
  if (type.kind === "date" && unit.period === undefined) return widen(input, TIMESTAMP);
  const detail = periodOf(unit, type);
  if (detail.part === PERIOD_DAY && detail.step === 1n) return input;
  const template = `truncate($0, "${unit.name}")`;
  return callOf(TRUNCATE_MOMENT, type, [input], { ...checkedAs(type), detail, template });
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
export function addInterval(what: string, [given, givenCount, name]: readonly Expression[]): Expression {
  const unit = timeUnitOption(what, "unit", name, hasLength);
  const { months, nanos = DAY } = unit;
  const input = asPointInTime(what, given, unit);
  const count = asUnitCount(what, givenCount);
  if (namedZoneOf(input.type) && unit.period !== undefined)
    return family("time").addInZone(input, count, unit);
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
}

/** The number of a value's unit is `number` × `factor`, and no further from 0 than `most`. */
function numbered(
  input: Expression,
  unit: CalendarUnit,
): { number: Expression; factor: bigint; most: bigint } {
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
export function diff(what: string, [given, givenOther, name]: readonly Expression[]): Expression {
  const unit = timeUnitOption(what, "unit", name, hasBoundaries);
  const [input, other] = [given, givenOther].map((side) => asPointInTime(what, side, unit));
  const untyped = [given, givenOther].find(({ type }) => type.kind === "null");
  if (untyped) return widen(untyped, INT64);
  if (isMoment(input.type) !== isMoment(other.type))
    throw wrongType(what, isMoment(input.type) ? "a second date or timestamp" : "a second time", givenOther);
  const inWeeks = unit.period === PERIOD_WEEK;
  const isZoned = namedZoneOf(input.type) ?? namedZoneOf(other.type);
  const [a, b] = (isZoned ? family("time").countedInZone([input, other], unit) : [input, other]).map((side) =>
    numbered(side, inWeeks ? { ...unit, period: PERIOD_DAY } : unit),
  );
  const difference = callOf(SUM_MULTIPLES, INT64, [a.number, b.number], {
    detail: [a.factor, -b.factor],
    mayFail: a.most + b.most > boundsOf(INT64).greatest,
    template: `diff($0, $1, "${unit.name}")`,
  });
  if (!inWeeks) return difference;
  return callOf(CALCULATE, INT64, [difference, constantOf(INT64, 7n)], { detail: DIVIDE, template: "$0" });
}

/** Months first, as DuckDB does. The result is a timestamp even for a date, and a time takes only the clock's parts. */
export function shifted(what: string, given: Expression, interval: Expression, sign: 1n | -1n): Expression {
  let moment = asTimestamp(what, given);
  if (!isSpan(interval.type) && interval.type.kind !== "null") throw wrongType(what, "an interval", interval);
  for (const [part, count] of partsBeside(moment.type, interval)) {
    const isIgnored = moment.type.kind === "time" && (part === "month" || part === "day");
    const factor = isIgnored ? 0n : sign;
    moment = addInterval(what, [moment, multipleOf(count, factor), literalOf(isIgnored ? "second" : part)]);
  }
  return moment;
}

/** What is stored, times a factor, as a value of `type`. */
export function multipleOf(input: Expression, factor: bigint, type: DataType = INT64): Expression {
  if (factor === 1n && isDeepStrictEqual(input.type, type)) return input;
  const template = factor === 1n ? "$0" : `($0 * ${factor})`;
  const product = callOf(SUM_MULTIPLES, type, [input, input], {
    ...checkedAs(type),
    detail: [factor, 0n],
    template,
  });
  return input.kind === "constant" ? foldConstants(product) : product;
}

/** `INTERVAL 3 DAYS` and `to_days(3)`. Months and days must come out whole, and the clock is rounded to microseconds. */
export function intervalOfUnits(what: string, count: Expression, name: Expression): Expression {
  const { months, nanos = DAY } = timeUnitOption(what, "unit", name, hasLength);
  const [part, size]: [IntervalPart, bigint] =
    months !== undefined
      ? ["month", BigInt(months)]
      : nanos >= DAY
        ? ["day", nanos / DAY]
        : ["microsecond", nanos / 1000n];
  const whole = constantAs(count, INT64) ?? (count.type.kind === "int" ? widen(count, INT64) : undefined);
  return intervalOf([
    [part, whole ? multipleOf(whole, size) : family("time").stepsOf(what, count, size, part)],
  ]);
}

/** In SQL a unit may vary by row, and a part such as "doy" stands for the unit that it counts. */
export function withUnit(what: string, name: Expression, bind: (name: Expression) => Expression): Expression {
  const bindText = (text: string): Expression => bind(literalOf(unitNamed(text)?.counts ?? text));
  const text = constantText(name);
  return text === undefined ? family("time").byUnit(what, name, bindText) : bindText(text);
}

function datePart(what: string, [name, input]: readonly Expression[]): Expression {
  const bindText = (text: string): Expression => extract(what, [input, literalOf(text)]);
  const text = constantText(name);
  return text === undefined ? family("time").byParts(what, name, bindText) : bindText(text);
}

/** A function that is `date_part` with its own name. */
function part(names: string, doc: string): ScalarFunction & { readonly method?: never } {
  const [name, ...others] = names.split(" ");
  return {
    names: [name, ...others],
    arity: [1, 1],
    doc,
    bind: (what, [input]) => extract(what, [input, literalOf(name)]),
  };
}

export const TIME_FUNCTIONS = [
  {
    names: ["date_part", "datepart", "extract"],
    arity: [2, 2],
    doc: "A part, such as `'year'`, of a date, timestamp, time or interval. Each is also a function, below. A list of parts gives a struct, and a column of them a float64.",
    bind: datePart,
  },
  {
    names: ["date_trunc", "datetrunc"],
    arity: [2, 2],
    doc: "For a unit and a time, the start of the unit that it is in. A date gives a timestamp, and an interval loses its finer parts.",
    bind: (what, [name, input]) =>
      withUnit(what, name, (unit) =>
        truncate(what, [input.type.kind === "interval" ? input : asTimestamp(what, input), unit]),
      ),
  },
  {
    names: ["date_diff", "datediff"],
    arity: [3, 3],
    doc: "For a unit, a start and an end, how many of the unit's boundaries lie between them.",
    bind: (what, [name, start, end]) => withUnit(what, name, (unit) => diff(what, [end, start, unit])),
  },
  {
    names: ["now", "get_current_timestamp", "transaction_timestamp"],
    arity: [0, 0],
    doc: "The instant at which the query began.",
    bind: (_what, _inputs, { now }) => literalOf(now()),
  },
  {
    names: ["current_localtimestamp"],
    arity: [0, 0],
    doc: "The same, as a timestamp in UTC with no zone.",
    bind: (_what, _inputs, { now }) => castTo(literalOf(now()), TIMESTAMP),
  },
  {
    names: ["today", "current_date"],
    arity: [0, 0],
    doc: "Its date, in UTC.",
    bind: (_what, _inputs, { now }) => castTo(literalOf(now()), { kind: "date" }),
  },
  part("millennium", "The millennium: the third began in 2001."),
  part("century", "The century: the 21st began in 2001."),
  part("decade", "The year without its last digit."),
  part("year", "The year. There is a year 0."),
  part("isoyear", "The year that the ISO week belongs to."),
  part("quarter", "From 1 to 4."),
  part("month", "From 1 to 12."),
  part("week weekofyear", "The ISO week, from 1 to 53."),
  part("dayofyear", "From 1 to 366."),
  part("day dayofmonth", "From 1 to 31."),
  part("dayofweek weekday", "From 0 for Sunday to 6."),
  part("isodow", "From 1 for Monday to 7."),
  part("hour", "From 0 to 23."),
  part("minute", "From 0 to 59."),
  part("second", "From 0 to 59."),
  part("millisecond", "The milliseconds since the minute began."),
  part("microsecond", "The microseconds since the minute began."),
  part("nanosecond", "The nanoseconds since the minute began."),
  part(
    "epoch",
    "The seconds since 1970 or midnight, or of a duration or an interval, as a float64. An interval's year has 365.25 days, and its other months 30.",
  ),
  part("yearweek", "The ISO year and week, as in 202653."),
  part("julian", "The Julian day, counted from midnight, as a float64."),
  part("era", "1 from the year 1 on, and 0 before."),
  part("timezone_hour", "The whole hours by which a timestamp's own zone is ahead of UTC."),
  part("timezone_minute", "The minutes beyond those."),
  // The builder has the unit last.
  {
    names: [],
    method: "extract",
    arity: [2, 2],
    doc: "As date_part.",
    bind: extract,
  },
  {
    names: [],
    method: "truncate",
    arity: [2, 2],
    doc: "As date_trunc, but a date stays one.",
    bind: truncate,
  },
  {
    names: [],
    method: "diff",
    arity: [3, 3],
    doc: "As date_diff, with the end first.",
    bind: diff,
  },
  {
    names: [],
    method: "addInterval",
    arity: [3, 3],
    doc: "A whole number of units later.",
    bind: addInterval,
  },
  {
    names: [],
    method: "atTimeZone",
    arity: [2, 2],
    doc: "As AT TIME ZONE.",
    bind: (what, [input, zone]) => family("time").atTimeZone(what, input, zone),
  },
] as const satisfies readonly ScalarFunction[];
