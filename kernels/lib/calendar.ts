// The Gregorian calendar, for every day that 64 bits of seconds reach. Days count from 1970, and months from
// January of the year 0. Every divisor is a constant, which the compiler turns into a multiplication.

import {
  CENTURY_OF_ERA,
  DAY_OF_MONTH,
  DAY_OF_WEEK,
  DAY_OF_YEAR,
  ISO_DAY_OF_WEEK,
  ISO_WEEK_OF_YEAR,
  MILLENNIUM_OF_ERA,
  MONTH_OF_YEAR,
  PERIOD_CENTURY,
  PERIOD_DAY,
  PERIOD_DECADE,
  PERIOD_ISO_YEAR,
  PERIOD_MILLENNIUM,
  PERIOD_MONTH,
  PERIOD_QUARTER,
  PERIOD_WEEK,
  PERIOD_YEAR,
  QUARTER_OF_YEAR,
} from "../layout/vectors";

export const SECONDS_PER_DAY: i64 = 86_400;
export const DAYS_PER_ERA: u64 = 146_097;
const DAYS_PER_FOUR_YEARS: u32 = 1461;
/** Enough eras of 400 years to make every day positive. */
const ERAS_AHEAD: u64 = 1 << 30;
const YEARS_AHEAD: u64 = 400 * ERAS_AHEAD;
/** From 0000-03-01. In years that begin with March, the leap day comes last. */
export const DAYS_TO_1970 = 719_468;
const DAYS_AHEAD: u64 = ERAS_AHEAD * DAYS_PER_ERA + DAYS_TO_1970;
/** The quarter days of January and February, with the leap day. */
const QUARTERS_BEFORE_MARCH: f64 = 4 * 60;

// @inline
export function floorDivide(dividend: i64, divisor: i64): i64 {
  const quotient = dividend / divisor;
  return quotient - <i64>(quotient * divisor > dividend);
}

/** To be taken apart by `yearIn`, `monthIn` and `dayIn`. */
// @inline
export function civilDate(days: i64): i64 {
  // Counting quarter days makes centuries, and then years, all of one length.
  const allQuarters = 4 * (<u64>days + DAYS_AHEAD) + 3;
  const century = allQuarters / DAYS_PER_ERA;
  const quarters = <u32>(allQuarters - century * DAYS_PER_ERA) | 3;
  const yearOfCentury = quarters / DAYS_PER_FOUR_YEARS;
  const dayOfYear = (quarters - yearOfCentury * DAYS_PER_FOUR_YEARS) >> 2;
  // From March on, every five months have 153 days.
  const monthsSinceMarch = (5 * dayOfYear + 2) / 153;
  const isNextYear = <u32>(monthsSinceMarch >= 10);
  const year = <i64>(100 * century + <u64>(yearOfCentury + isNextYear) - YEARS_AHEAD);
  const month = monthsSinceMarch + 3 - 12 * isNextYear;
  return (year << 9) | <i64>((month << 5) | (dayOfYear + 1 - (153 * monthsSinceMarch + 2) / 5));
}

// @inline
export function yearIn(date: i64): i64 {
  return date >> 9;
}

/** From 1. */
// @inline
export function monthIn(date: i64): u32 {
  return (<u32>date >> 5) & 15;
}

/** From 1. */
// @inline
export function dayIn(date: i64): u32 {
  return <u32>date & 31;
}

// @inline
export function monthsUpTo(date: i64): i64 {
  return 12 * yearIn(date) + <i64>monthIn(date) - 1;
}

export function firstDayOfMonth(months: i64): i64 {
  const sinceMarch = <u64>months + 12 * YEARS_AHEAD - 2;
  const years = sinceMarch / 12;
  const dayOfYear = (153 * <u32>(sinceMarch - 12 * years) + 2) / 5;
  const centuries = years / 100;
  return <i64>(365 * years + (years >> 2) - centuries + (centuries >> 2) + <u64>dayOfYear - DAYS_AHEAD);
}

/** 1970 began on a Thursday. */
// @inline
export function daysSinceMonday(days: i64): i64 {
  return <i64>((<u64>days + 3 + ERAS_AHEAD * DAYS_PER_ERA) % 7);
}

/** Of floats that are whole and far below 2^53. The half keeps a rounded product from falling short. */
// @inline
function floorDividePair(dividends: v128, divisor: f64): v128 {
  return f64x2.floor(f64x2.mul(f64x2.add(dividends, f64x2.splat(0.5)), f64x2.splat(1 / divisor)));
}

/** The steps of `civilDate` as far as the year, in floats, for two 64-bit counts of days that fit 32 bits. */
// @inline
export function yearsOfPair(days: v128): v128 {
  const four = f64x2.splat(4);
  const floats = f64x2.convert_low_i32x4_s(i32x4.shuffle(days, days, 0, 2, 0, 2));
  const allQuarters = f64x2.add(f64x2.mul(floats, four), f64x2.splat(4 * DAYS_TO_1970 + 3));
  const centuries = floorDividePair(allQuarters, <f64>DAYS_PER_ERA);
  const rest = f64x2.sub(allQuarters, f64x2.mul(centuries, f64x2.splat(<f64>DAYS_PER_ERA)));
  const quarters = f64x2.add(f64x2.mul(floorDividePair(rest, 4), four), f64x2.splat(QUARTERS_BEFORE_MARCH));
  const years = f64x2.add(
    f64x2.mul(centuries, f64x2.splat(100)),
    floorDividePair(quarters, DAYS_PER_FOUR_YEARS),
  );
  return i64x2.extend_low_i32x4_s(i32x4.trunc_sat_f64x2_s_zero(years));
}

// Arrow's intervals differ in their `bytes`: 4 are months, 8 are days and milliseconds, and 16 are months, days and
// nanoseconds. A null may have none.

export const NANOS_PER_DAY: i64 = 86_400_000_000_000;

// @inline
export function monthsOfInterval(at: usize, bytes: u32): i64 {
  return bytes === 4 || bytes === 16 ? <i64>load<i32>(at) : 0;
}

// @inline
export function daysOfInterval(at: usize, bytes: u32): i64 {
  return bytes < 8 ? 0 : <i64>load<i32>(bytes === 8 ? at : at + 4);
}

// @inline
export function nanosOfInterval(at: usize, bytes: u32): i64 {
  return bytes === 16 ? load<i64>(at, 8) : bytes === 8 ? <i64>load<i32>(at, 4) * 1_000_000 : 0;
}

// The numbers in layout/vectors.ts.

function dayOfYear(days: i64): i64 {
  return days - firstDayOfMonth(12 * yearIn(civilDate(days))) + 1;
}

/** A week belongs to the year of its Thursday. */
// @inline
function thursdayNear(days: i64): i64 {
  return days - daysSinceMonday(days) + 3;
}

// @inline
function countInEra(year: i64, years: i64): i64 {
  return year > 0 ? (year - 1) / years + 1 : year / years - 1;
}

export function numberOfDay(days: i64, part: u32): i64 {
  if (part === PERIOD_DAY) return days;
  if (part === PERIOD_WEEK) return thursdayNear(days) / 7;
  if (part === DAY_OF_WEEK) return daysSinceMonday(days + 1);
  if (part === ISO_DAY_OF_WEEK) return daysSinceMonday(days) + 1;
  if (part === DAY_OF_YEAR) return dayOfYear(days);
  if (part === ISO_WEEK_OF_YEAR) return (dayOfYear(thursdayNear(days)) + 6) / 7;
  const date = civilDate(part === PERIOD_ISO_YEAR ? thursdayNear(days) : days);
  switch (part) {
    case DAY_OF_MONTH:
      return dayIn(date);
    case MONTH_OF_YEAR:
      return monthIn(date);
    case QUARTER_OF_YEAR:
      return (monthIn(date) + 2) / 3;
    case PERIOD_MONTH:
      return monthsUpTo(date);
    case PERIOD_QUARTER:
      return 4 * yearIn(date) + <i64>((monthIn(date) - 1) / 3);
    case PERIOD_DECADE:
      return yearIn(date) / 10;
    case PERIOD_CENTURY:
      return yearIn(date) / 100;
    case PERIOD_MILLENNIUM:
      return yearIn(date) / 1000;
    case CENTURY_OF_ERA:
      return countInEra(yearIn(date), 100);
    case MILLENNIUM_OF_ERA:
      return countInEra(yearIn(date), 1000);
    default:
      return yearIn(date);
  }
}

export function firstDayOfPeriod(number: i64, period: u32): i64 {
  switch (period) {
    case PERIOD_WEEK:
      return 7 * number - 3;
    case PERIOD_MONTH:
      return firstDayOfMonth(number);
    case PERIOD_QUARTER:
      return firstDayOfMonth(3 * number);
    case PERIOD_YEAR:
      return firstDayOfMonth(12 * number);
    case PERIOD_ISO_YEAR:
      return thursdayNear(firstDayOfMonth(12 * number) + 3) - 3;
    case PERIOD_DECADE:
      return firstDayOfMonth(120 * number);
    case PERIOD_CENTURY:
      return firstDayOfMonth(1200 * number);
    case PERIOD_MILLENNIUM:
      return firstDayOfMonth(12_000 * number);
    default:
      return number;
  }
}
