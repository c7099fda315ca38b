// The parts and units of the functions of time, by every name that DuckDB has for them.

import type { DataType } from "../../columns/types.ts";
import { SECONDS_PER_DAY } from "../../columns/value-text.ts";
import * as calendar from "../../kernels/layout/vectors.ts";
import { isMoment, stepsPerWhole } from "./exact-types.ts";

export const SECOND = 1_000_000_000n;
export const MINUTE = 60n * SECOND;
export const HOUR = 60n * MINUTE;
export const DAY = SECONDS_PER_DAY * SECOND;

export const MICROSECONDS_PER_DAY = 86_400_000_000;

export const TIMESTAMP: DataType = { kind: "timestamp", unit: "us" };

export interface CalendarUnit {
  readonly name: string;
  /** Separated by spaces. */
  readonly otherNames?: string;
  /** Of kernels/layout/vectors.ts: what `extract` gives, and the period that the others go by. */
  readonly part?: number;
  readonly period?: number;
  /** Its length, in one or the other. */
  readonly months?: number;
  readonly nanos?: bigint;
  /** For a part of the clock, the nanoseconds after which it is 0 again. */
  readonly cycle?: bigint;
  /** For a part that is no unit, the unit that SQL takes it for. */
  readonly counts?: string;
}

// biome-ignore format: a table
export const UNITS: readonly CalendarUnit[] = [
  { name: "millennium", otherNames: "millennia millenniums millenium mil mils", part: calendar.MILLENNIUM_OF_ERA, period: calendar.PERIOD_MILLENNIUM, months: 12_000 },
  { name: "century", otherNames: "centuries cent c", part: calendar.CENTURY_OF_ERA, period: calendar.PERIOD_CENTURY, months: 1200 },
  { name: "decade", otherNames: "decades dec decs", part: calendar.PERIOD_DECADE, period: calendar.PERIOD_DECADE, months: 120 },
  { name: "year", otherNames: "years yr yrs y", part: calendar.PERIOD_YEAR, period: calendar.PERIOD_YEAR, months: 12 },
  { name: "quarter", otherNames: "quarters", part: calendar.QUARTER_OF_YEAR, period: calendar.PERIOD_QUARTER, months: 3 },
  { name: "month", otherNames: "months mon mons", part: calendar.MONTH_OF_YEAR, period: calendar.PERIOD_MONTH, months: 1 },
  { name: "week", otherNames: "weeks weekofyear w", part: calendar.ISO_WEEK_OF_YEAR, period: calendar.PERIOD_WEEK, nanos: 7n * DAY },
  { name: "day", otherNames: "days dayofmonth d", part: calendar.DAY_OF_MONTH, period: calendar.PERIOD_DAY, nanos: DAY },
  { name: "hour", otherNames: "hours hr hrs h", nanos: HOUR, cycle: DAY },
  { name: "minute", otherNames: "minutes min mins m", nanos: MINUTE, cycle: HOUR },
  { name: "second", otherNames: "seconds sec secs s", nanos: SECOND, cycle: MINUTE },
  { name: "millisecond", otherNames: "milliseconds msecond mseconds msec msecs ms", nanos: 1_000_000n, cycle: MINUTE },
  { name: "microsecond", otherNames: "microseconds usecond useconds usec usecs us", nanos: 1000n, cycle: MINUTE },
  { name: "nanosecond", otherNames: "nanoseconds nsecond nseconds nsec nsecs ns", nanos: 1n, cycle: MINUTE },
  { name: "isoyear", part: calendar.PERIOD_ISO_YEAR, period: calendar.PERIOD_ISO_YEAR },
  { name: "dayOfWeek", otherNames: "dow weekday", part: calendar.DAY_OF_WEEK, counts: "day" },
  { name: "isodow", part: calendar.ISO_DAY_OF_WEEK, counts: "day" },
  { name: "dayOfYear", otherNames: "doy", part: calendar.DAY_OF_YEAR, counts: "day" },
  { name: "epoch", counts: "second" },
  { name: "yearweek", counts: "week" },
  { name: "julian", otherNames: "jd", counts: "day" },
  { name: "era" },
  { name: "timezone" },
  { name: "timezone_hour" },
  { name: "timezone_minute" },
];

export const hasLength = ({ months, nanos }: CalendarUnit): boolean => (months ?? nanos) !== undefined;

export function unitNamed(text: string): CalendarUnit | undefined {
  const word = text.toLowerCase();
  return UNITS.find(
    ({ name, otherNames }) => name.toLowerCase() === word || otherNames?.split(" ").includes(word),
  );
}

/** The nanoseconds of one stored step. */
export function tickOf(type: DataType): bigint {
  return (isMoment(type) ? DAY : SECOND) / stepsPerWhole(type);
}

/** The zone that a timestamp's calendar goes by, unless that is UTC. */
export function namedZoneOf(type: DataType): string | undefined {
  const zone = type.kind === "timestamp" ? type.timezone : undefined;
  return zone && !/^((Etc\/)?UTC|Z|[+-]00:?00)$/i.test(zone) ? zone : undefined;
}
