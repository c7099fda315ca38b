// The functions of time beyond those in scalar/time.ts: formats, zones, buckets, and intervals that vary by row.

import { instantType } from "../../../columns/precise-date.ts";
import { castTo } from "../../casts/cast.ts";
import type { Expression } from "../../expression.ts";
import type { ScalarFunction } from "../../operation.ts";
import { callOrFold } from "../../registry.ts";
import { asText, asUnitCount } from "../../scalar/inputs.ts";
import { intervalOfUnits, multipleOf, shifted, withUnit } from "../../scalar/time.ts";
import { literalOf } from "../../types/constants.ts";
import { isNumber } from "../../types/exact-types.ts";
import { SECOND, TIMESTAMP } from "../../types/time-units.ts";
import {
  age,
  epochIn,
  lastDay,
  makeDate,
  makeTime,
  makeTimestamp,
  timeBucket,
  wholeUnitsBetween,
} from "./calendar.ts";
import { printed, strftime, strptime } from "./formats.ts";
import { asMoment } from "./inputs.ts";
import { asInterval, normalizedInterval, stepsOf } from "./intervals.ts";
import { atTimeZone, instantOf } from "./zones.ts";

export { byParts, byUnit, derivedPart } from "./calendar.ts";
export { castInZone } from "./formats.ts";
export {
  asInterval,
  calculate,
  castInterval,
  countsIn,
  inWholeMicroseconds,
  nanosIn,
  packInterval,
  partOfInterval,
  stepsOf,
  sumOver,
  truncateInterval,
} from "./intervals.ts";
export { addInZone, atTimeZone, byWallClock, countedInZone, instantSpelt, wallClockOf } from "./zones.ts";

function ofOne(
  name: string,
  doc: string,
  bind: (what: string, input: Expression) => Expression,
): ScalarFunction {
  return { names: [name], arity: [1, 1], doc, bind: (what, [input]) => bind(what, input) };
}

const today = (now: Date): Expression => castTo(literalOf(now), { kind: "date" });

export const FUNCTIONS: readonly ScalarFunction[] = [
  {
    names: ["strftime"],
    arity: [2, 2],
    doc: "A date, timestamp or time as text, by a constant [format](sql.md#formats-of-time).",
    bind: strftime,
  },
  {
    names: ["strptime"],
    arity: [2, 2],
    doc: "The timestamp that text spells in a constant format, or in the first of a list that fits.",
    bind: (what, inputs) => strptime(what, inputs, false),
  },
  {
    names: ["try_strptime"],
    arity: [2, 2],
    doc: "The same, or null where none fits.",
    bind: (what, inputs) => strptime(what, inputs, true),
  },
  ofOne("dayname", "The weekday, in English.", (what, input) => printed(what, asMoment(what, input), "%A")),
  ofOne("monthname", "The month, in English.", (what, input) => printed(what, asMoment(what, input), "%B")),
  ofOne("last_day", "The last date of the month.", lastDay),
  ofOne("days_in_month", "From 28 to 31.", (what, input) =>
    callOrFold("extract", lastDay(what, input), "day"),
  ),
  ofOne("date", "A cast to a date.", (_, input) => castTo(input, { kind: "date" })),
  {
    names: ["at time zone"],
    syntax: "t AT TIME ZONE zone",
    arity: [2, 2],
    doc: "For a timestamp with a zone, or text, what the clocks show there. For one without, the instant at which they show it.",
    bind: (what, [input, zone]) => atTimeZone(what, input, zone),
  },
  {
    names: ["timezone"],
    arity: [1, 2],
    doc: "The same, with the zone first. Of a timestamp alone, the seconds by which its own zone is ahead of UTC.",
    bind: (what, [first, input]) =>
      input ? atTimeZone(what, input, first) : callOrFold("extract", first, "timezone"),
  },
  {
    names: ["time_bucket"],
    arity: [2, 3],
    doc: "For a width and a time, the start of its bucket. Buckets count from Monday 2000-01-03, or its month; a third argument is another origin, an interval to move them by, or a zone.",
    bind: timeBucket,
  },
  {
    names: ["date_sub", "datesub"],
    arity: [3, 3],
    doc: "For a unit, a start and an end, how many whole units lie between them.",
    bind: (what, [name, start, end]) =>
      withUnit(what, name, (unit) => wholeUnitsBetween(what, start, end, unit)),
  },
  {
    names: ["age"],
    arity: [1, 2],
    doc: "The first minus the second, as an interval of months, days and time. With one argument, today's midnight minus that.",
    bind: (what, inputs, { now }) => age(what, inputs.length === 1 ? [today(now()), ...inputs] : inputs),
  },
  {
    names: ["ago"],
    arity: [1, 1],
    doc: "`now()` minus an interval.",
    bind: (what, [span], { now }) => shifted(what, literalOf(now()), asInterval(what, span), -1n),
  },
  {
    names: ["current_localtime"],
    arity: [0, 0],
    doc: "The time of `now()`, in UTC.",
    bind: (_what, _inputs, { now }) => castTo(literalOf(now()), { kind: "time", unit: "us" }),
  },
  {
    names: ["make_date"],
    arity: [1, 3],
    doc: "Of a year, a month and a day, of a struct of those, or of the days since 1970.",
    bind: makeDate,
  },
  {
    names: ["make_time"],
    arity: [3, 3],
    doc: "Of an hour, a minute, and seconds that may have a fraction.",
    bind: (what, inputs) => makeTime(what, inputs),
  },
  {
    names: ["make_timestamp"],
    arity: [1, 6],
    doc: "Of the six parts of those two, or of the microseconds since 1970.",
    bind: makeTimestamp,
  },
  {
    names: ["make_timestamptz"],
    arity: [1, 7],
    doc: "The same as an instant: in UTC, or in the zone that a seventh argument names.",
    bind: (what, inputs) =>
      instantOf(makeTimestamp(what, inputs.slice(0, 6)), asText(what, inputs[6] ?? literalOf("UTC"))),
  },
  ofOne("make_timestamp_ms", "Of the milliseconds since 1970.", (what, count) =>
    multipleOf(asUnitCount(what, count), 1000n, TIMESTAMP),
  ),
  ofOne("make_timestamp_ns", "Of the nanoseconds since 1970.", (what, count) =>
    multipleOf(asUnitCount(what, count), 1n, { kind: "timestamp", unit: "ns" }),
  ),
  ofOne(
    "to_timestamp",
    "The instant so many seconds after 1970, to the nearest microsecond.",
    (what, seconds) =>
      multipleOf(stepsOf(what, seconds, SECOND / 1000n, "microsecond"), 1n, instantType("us")),
  ),
  ofOne(
    "epoch_ms",
    "The milliseconds since 1970, to the nearest; or the whole ones of a time or an interval. Of a number, as `make_timestamp_ms`.",
    (what, input) =>
      isNumber(input.type)
        ? multipleOf(asUnitCount(what, input), 1000n, TIMESTAMP)
        : epochIn(what, input, "ms"),
  ),
  ofOne(
    "epoch_us",
    "The microseconds since 1970 or midnight, or of an interval, whose months have 30 days.",
    (what, input) => epochIn(what, input, "us"),
  ),
  ofOne("epoch_ns", "The same in nanoseconds.", (what, input) => epochIn(what, input, "ns")),
  ...[
    "millennia",
    "centuries",
    "decades",
    "years",
    "quarters",
    "months",
    "weeks",
    "days",
    "hours",
    "minutes",
    "seconds",
    "milliseconds",
    "microseconds",
  ].map((units) =>
    ofOne(`to_${units}`, `An interval of so many ${units}.`, (what, count) =>
      intervalOfUnits(what, count, literalOf(units)),
    ),
  ),
  ofOne(
    "normalized_interval",
    "An equal interval with from 0 to 29 days, and under 24 hours.",
    normalizedInterval,
  ),
];
