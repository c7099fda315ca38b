// Dates and times made of numbers, their buckets and ages, and their rarer parts.

import { instantType } from "../../../columns/precise-date.ts";
import type { DataType } from "../../../columns/types.ts";
import { SpillwayError } from "../../../errors/spillway-error.ts";
import { kernelsOf } from "../../../generated/families/time-kernels.ts";
import { PERIOD_MONTH } from "../../../kernels/layout/vectors.ts";
import { defineByRow, RowFault, readText } from "../../by-row.ts";
import { castTo, numberOfDayInSpark, remainderOf } from "../../casts/cast.ts";
import { describe, inTemplate } from "../../describe.ts";
import type { Expression } from "../../expression.ts";
import { foldConstants, knownValue } from "../../fold.ts";
import { callOf, defineOperation, wrongType } from "../../operation.ts";
import { callOrFold } from "../../registry.ts";
import { asPointInTime, asText, asUnitCount, timeUnitOption } from "../../scalar/inputs.ts";
import { hasBoundaries, monthsLaterInSpark, multipleOf, shifted } from "../../scalar/time.ts";
import { fitted, ifNoneNull, ticksIn, wholeSteps } from "../../spark-spelling.ts";
import { constantOf, literalAsText } from "../../types/constants.ts";
import { FLOAT64, INT64 } from "../../types/exact-types.ts";
import { INTERVAL, INTERVAL_PARTS } from "../../types/interval-text.ts";
import { intervalOf, isSpan, partsBeside } from "../../types/intervals.ts";
import { structOf } from "../../types/members.ts";
import {
  type CalendarUnit,
  DAY,
  namedZoneOf,
  SECOND,
  TIMESTAMP,
  tickOf,
  UNITS,
  unitNamed,
} from "../../types/time-units.ts";
import { widen } from "../../types/widen.ts";
import { choose } from "../../windows.ts";
import { asMoment, constantTexts, inUnit, pairOfPoints, unitFor } from "./inputs.ts";
import { asInterval, nanosIn, stepsOf, truncateInterval } from "./intervals.ts";
import { byWallClock, countedInZone, instantOf, ownOffsetOf, ownZoneOf, wallClockOf } from "./zones.ts";

const DATE: DataType = { kind: "date" };
const TIME: DataType = { kind: "time", unit: "us" };
/** A Monday, in the first month of a year. */
const FIRST_BUCKET = constantOf(DATE, BigInt(Date.UTC(2000, 0, 3) / 86_400_000));
const JULIAN_DAY_OF_1970 = 2_440_588;

const MAKE_DATE = defineOperation({
  name: "make_date",
  spark: (_, spark) => {
    const [year, month, day] = spark.inputs;
    const first = monthsLaterInSpark("0", `((${year} - 1970) * 12 + ${month} - 1)`);
    const length = `day(last_day(make_date(INT(${year} % 400), INT(${month}), 1)))`;
    const malformed = spark.fail("INVALID_INPUT");
    return ifNoneNull(
      spark,
      `CASE WHEN ${year} NOT BETWEEN -1e7 AND 1e7 THEN ${spark.fail("OVERFLOW")} WHEN ${month} NOT BETWEEN 1 AND 12 THEN ${malformed} WHEN ${day} NOT BETWEEN 1 AND ${length} THEN ${malformed} ELSE ${fitted(`${first} + ${day} - 1`, DATE, spark)} END`,
    );
  },
  run: ({ machine, state, to, inputs: [years, months, days], rows }) =>
    kernelsOf(machine).makeDates(state, to.values, years.values, months.values, days.values, rows),
});

const LAST_DAY = defineOperation({
  name: "last_day",
  spark: (_, { inputs: [date], fail }) =>
    `IF(last_day(${date}) < ${date}, ${fail("OVERFLOW")}, last_day(${date}))`,
  run: ({ machine, state, to, inputs: [dates], rows }) =>
    kernelsOf(machine).lastDays(state, to.values, dates.values, rows),
});

/** The detail is the latest time. */
const MAKE_TIME = defineOperation<bigint>({
  name: "make_time",
  spark: ({ detail }, spark) => {
    const [hour, minute, micros] = spark.inputs;
    const time = `(${hour} * 60BD + ${minute}) * 60000000 + ${micros}`;
    const isOnClock = `${hour} >= 0 AND ${minute} BETWEEN 0 AND 59 AND ${micros} BETWEEN 0 AND 60999999 AND ${time} <= ${detail}`;
    return ifNoneNull(spark, `IF(${isOnClock}, ${time}, ${spark.fail("INVALID_INPUT")})`);
  },
  run: ({ machine, state, to, inputs: [hours, minutes, micros], detail, rows }) =>
    kernelsOf(machine).makeTimes(state, to.values, hours.values, minutes.values, micros.values, detail, rows),
});

/** The detail is the ticks of a day. */
const BUCKET = defineOperation<bigint>({
  name: "time_bucket",
  spark: (call, spark) => {
    const [months, length] = call.inputs.slice(1, 3).map((input) => Number(knownValue(input)));
    const [[ticks, , step, origin], perDay] = [ticksIn(call, spark), call.detail];
    if (months === 0 && length > 0)
      return fitted(
        `${ticks} - pmod(pmod(${ticks}, ${step}) - pmod(${origin}, ${step}), ${step})`,
        call.type,
        spark,
      );
    if (!(length === 0 && months > 0 && months < 1e8)) return undefined;
    const [own, first] = [ticks, origin].map(
      (moment) => `(${numberOfDayInSpark(spark.ofTicks(wholeSteps(moment, perDay), DATE), PERIOD_MONTH)})`,
    );
    const day = spark.sharing(`${own} - pmod(${own} - ${first}, ${months}) - ${12 * 1970}`, (month) =>
      monthsLaterInSpark("0", month),
    );
    return fitted(`${day} * ${perDay}L`, call.type, spark);
  },
  run: ({ machine, state, to, inputs: [from, months, lengths, origins], detail, rows }) =>
    kernelsOf(machine).bucketMoments(
      state,
      to.values,
      from.values,
      months.values,
      lengths.values,
      origins.values,
      detail,
      rows,
    ),
});

const AGE = defineOperation<{ readonly perDay: bigint; readonly part: number; readonly isClamped: boolean }>({
  name: "age",
  run: ({ machine, to, inputs: [ends, starts], detail: { perDay, part, isClamped }, rows }) =>
    kernelsOf(machine).agesOfMoments(to.values, ends.values, starts.values, perDay, part, isClamped, rows),
});

/** The detail is the names of some units, and the result a place among them. */
const PLACE_OF_UNIT = defineByRow<[string], readonly string[]>("unit", [readText], (names) => (text) => {
  const place = names.indexOf(unitNamed(text)?.name ?? "");
  return place < 0 ? RowFault.MALFORMED : place;
});

export function makeDate(what: string, inputs: readonly Expression[]): Expression {
  const [first] = inputs;
  if (inputs.length === 1 && first.type.kind === "struct")
    return makeDate(
      what,
      ["year", "month", "day"].map((name) => callOrFold("field", first, name)),
    );
  const counts = inputs.map((input) => asUnitCount(what, input));
  if (counts.length === 2) throw new SpillwayError("INVALID_QUERY", `${what} takes 1 or 3 arguments, not 2.`);
  return counts.length === 1
    ? multipleOf(counts[0], 1n, DATE)
    : callOf(MAKE_DATE, DATE, counts, { mayFail: true });
}

export function makeTime(
  what: string,
  [hour, minute, second]: readonly Expression[],
  latest = DAY / 1000n - 1n,
): Expression {
  const inputs = [
    asUnitCount(what, hour),
    asUnitCount(what, minute),
    stepsOf(what, second, SECOND / 1000n, "microsecond"),
  ];
  return callOf(MAKE_TIME, TIME, inputs, { detail: latest, mayFail: true });
}

export function makeTimestamp(what: string, inputs: readonly Expression[]): Expression {
  if (inputs.length === 1) return multipleOf(asUnitCount(what, inputs[0]), 1n, TIMESTAMP);
  if (inputs.length < 6)
    throw new SpillwayError("INVALID_QUERY", `${what} takes 1 or 6 arguments, not ${inputs.length}.`);
  const time = makeTime(what, inputs.slice(3), DAY / 1000n);
  return callOrFold("addInterval", makeDate(what, inputs.slice(0, 3)), multipleOf(time, 1n), "microsecond");
}

/** Since 1970 or midnight, or in an interval. */
export function epochIn(what: string, given: Expression, unit: "ms" | "us" | "ns"): Expression {
  if (isSpan(given.type)) {
    const nanos = tickOf({ kind: "time", unit });
    const whole = truncateInterval(asInterval(what, given), { name: unit, nanos });
    return castTo(callOrFold("intDiv", nanosIn(whole), nanos), INT64);
  }
  const point = asPointInTime(what, given, unitNamed(unit));
  return multipleOf(
    castTo(point, point.type.kind === "time" ? { kind: "time", unit } : instantType(unit)),
    1n,
  );
}

export function lastDay(what: string, given: Expression): Expression {
  return callOf(LAST_DAY, DATE, [castTo(asMoment(what, given), DATE)], { mayFail: true });
}

/** The parts that follow from others. */
export function derivedPart(what: string, point: Expression, { name }: CalendarUnit): Expression {
  if (name.startsWith("timezone")) {
    const seconds = ownOffsetOf(point);
    if (name === "timezone") return seconds;
    return name === "timezone_hour"
      ? callOrFold("intDiv", seconds, 3600)
      : callOrFold("mod", callOrFold("intDiv", seconds, 60), 60);
  }
  const moment = wallClockOf(asMoment(what, point));
  if (name === "era") return castTo(callOrFold("gt", callOrFold("extract", moment, "year"), 0), INT64);
  if (name === "julian") {
    const day = callOrFold("add", multipleOf(castTo(moment, DATE), 1n), JULIAN_DAY_OF_1970);
    const perDay = DAY / tickOf(moment.type);
    return callOrFold("add", day, callOrFold("div", remainderOf(moment, perDay, INT64), perDay));
  }
  const [year, week] = ["isoyear", "week"].map((part) => callOrFold("extract", moment, part));
  return callOrFold(
    "add",
    callOrFold("mul", year, 100),
    callOrFold("when", callOrFold("gt", year, 0), week, callOrFold("neg", week)),
  );
}

/** For a unit that varies by row: every unit that `bind` takes is computed, and each row picks its own. */
export function byUnit(what: string, given: Expression, bind: (unit: string) => Expression): Expression {
  const results = new Map<string, Expression>();
  let refusal: unknown;
  for (const { name } of UNITS) {
    try {
      results.set(name, bind(name));
    } catch (error) {
      if (!(error instanceof SpillwayError)) throw error;
      refusal ??= error;
    }
  }
  if (results.size === 0) throw refusal;
  const place = callOf(PLACE_OF_UNIT, INT64, [asText(what, given)], {
    detail: [...results.keys()],
    mayFail: true,
    template: "The unit $0",
  });
  return callOrFold(
    "when",
    ...[...results.values()].flatMap((result, index) => [callOrFold("eq", place, index), result]),
  );
}

/** A struct for a list of parts, and a float64 for a part that varies by row. */
export function byParts(what: string, given: Expression, bind: (part: string) => Expression): Expression {
  if (given.type.kind !== "list") return byUnit(what, given, (part) => widen(bind(part), FLOAT64));
  const names = constantTexts(what, "parts", given);
  if (new Set(names.map((name) => name.toLowerCase())).size < names.length)
    throw new SpillwayError("INVALID_QUERY", `${what} is given a part twice.`);
  const parts = names.map(bind);
  return callOrFold("when", callOrFold("isNotNull", parts[0]), structOf(names, parts));
}

function agePart([end, start]: readonly Expression[], part: number, isClamped = false): Expression {
  return callOf(AGE, INT64, [end, start], { detail: { perDay: DAY / tickOf(end.type), part, isClamped } });
}

export function age(what: string, inputs: readonly Expression[]): Expression {
  const pair = countedInZone(pairOfPoints(what, inputs));
  const parts = ["month", "day", tickOf(pair[0].type) === 1n ? "nanosecond" : "microsecond"] as const;
  return intervalOf(parts.map((part, place) => [part, agePart(pair, place)]));
}

export function wholeUnitsBetween(
  what: string,
  start: Expression,
  end: Expression,
  name: Expression,
): Expression {
  const unit = timeUnitOption(what, "unit", name, hasBoundaries);
  for (const side of [start, end]) asPointInTime(what, side, unit);
  const instants = pairOfPoints(what, [end, start]);
  const pair = unit.period === undefined ? instants : countedInZone(instants);
  if (unit.nanos === undefined) return callOrFold("intDiv", agePart(pair, 0, true), unit.months ?? 12);
  const finest = tickOf(pair[0].type) === 1n || unit.nanos === 1n ? 1n : 1000n;
  const ticks = callOrFold("diff", pair[0], pair[1], finest === 1n ? "nanosecond" : "microsecond");
  return callOrFold("intDiv", ticks, unit.nanos / finest);
}

/** The third input is where one bucket starts, an interval by which all are moved, or a zone. */
export function timeBucket(what: string, [givenWidth, given, third]: readonly Expression[]): Expression {
  const width = asInterval(what, givenWidth);
  const point = asPointInTime(what, given);
  const isZone =
    third?.type.kind === "string" &&
    !literalAsText(third, TIMESTAMP) &&
    !literalAsText(third, TIME) &&
    !literalAsText(third, INTERVAL);
  const isOffset =
    third &&
    !isZone &&
    (isSpan(third.type) || (!literalAsText(third, TIME) && literalAsText(third, INTERVAL)));
  const offset = isOffset ? asInterval(what, third) : undefined;
  const origin = third && !isZone && !isOffset ? asPointInTime(what, third) : undefined;
  const unit = unitFor(origin ? [point, origin] : [point]);
  const moment =
    isZone && !namedZoneOf(point.type)
      ? widen(asMoment(what, point), instantType(unit))
      : inUnit(point, unit);
  const zone = isZone ? third : ownZoneOf(point);
  const tick = tickOf(moment.type);
  const parts = partsBeside(moment.type, width);
  const [months, days, micros, nanos] = INTERVAL_PARTS.map(
    (part) => parts.get(part) ?? constantOf(INT64, 0n),
  );
  if (tick > 1n && parts.has("nanosecond")) throw wrongType(what, "a width of whole microseconds", width);
  const clock = callOrFold("add", multipleOf(micros, 1000n / tick), nanos);
  const length = callOrFold("add", multipleOf(days, DAY / tick), clock);
  const bucketOf = (time: Expression, first: Expression): Expression =>
    callOf(BUCKET, time.type, [time, months, length, first], {
      detail: DAY / tick,
      mayFail: true,
      template: `time_bucket(${inTemplate(describe(width))}, $0)`,
    });
  const start = inUnit(origin ?? FIRST_BUCKET, unit);
  const trial = bucketOf(constantOf(moment.type, 0n), constantOf(moment.type, 0n));
  if (width.kind === "constant" && point.kind !== "constant" && foldConstants(trial).kind !== "constant")
    throw wrongType(what, "a positive width, of either months or days and less", width);
  const from = offset ? shifted(what, moment, offset, -1n) : moment;
  let bucket = bucketOf(from, start);
  if (zone) {
    // Days and months go by the zone's calendar. Shorter buckets all have one length, across a change of clocks too.
    const isInstant = start.type.kind === "timestamp" && start.type.timezone;
    const byCalendar = byWallClock(
      from,
      (time) => bucketOf(time, isInstant ? wallClockOf(start, zone) : start),
      false,
      zone,
    );
    const byClock = bucketOf(from, isInstant ? start : instantOf(start, zone));
    bucket = choose(
      callOrFold("eq", clock, 0),
      () => byCalendar,
      () => byClock,
    );
  }
  if (offset) bucket = shifted(what, bucket, offset, 1n);
  const keepsType =
    point.type.kind === "time" ||
    (point.type.kind === "date" && !isZone && origin?.type.kind !== "timestamp");
  return keepsType ? castTo(bucket, point.type) : bucket;
}
