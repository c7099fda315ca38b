// Dates, timestamps and times, as 64 bits of ticks. A date has one tick a day. See layout/vectors.ts.

import { FAULT_OVERFLOW, PERIOD_DAY, PERIOD_YEAR } from "../layout/vectors";
import {
  civilDate,
  dayIn,
  firstDayOfMonth,
  firstDayOfPeriod,
  monthsUpTo,
  numberOfDay,
  yearsOfPair,
} from "../lib/calendar";
import { markFault } from "../lib/vectors";

/** Below this, a quotient of floats is off by one at most. */
const SURE_QUOTIENT: f64 = 1e15;
/** Far more than floats are off by here, and far less than a number that has wrapped around is. */
const WRAPPED_DISTANCE: f64 = 9e18;
/** Beyond every timestamp, and within the calendar. */
const MOST_MONTHS: f64 = 4e12;

/** Rounds down. Multiplying by the divisor's `inverse` saves a division. */
// @inline
function wholeSteps(ticks: i64, step: i64, inverse: f64): i64 {
  if (step === 1) return ticks;
  const estimate = floor(<f64>ticks * inverse);
  const steps = abs(estimate) < SURE_QUOTIENT ? <i64>estimate : ticks / step;
  const rest = ticks - steps * step;
  return steps + <i64>(rest >= step) - <i64>(rest < 0);
}

/** Stores a × `aFactor` + b × `bFactor`. Only the sum has to fit. */
// @inline
function storeSum(state: usize, to: usize, row: u32, a: i64, aFactor: i64, b: i64, bFactor: i64): void {
  const sum = a * aFactor + b * bFactor;
  const estimate = <f64>a * <f64>aFactor + <f64>b * <f64>bFactor;
  store<i64>(to + (row << 3), sum);
  if (abs(estimate - <f64>sum) > WRAPPED_DISTANCE) markFault(state, row, FAULT_OVERFLOW);
}

/** `part` is from layout/vectors.ts, and `step` the ticks of a day. With `PERIOD_DAY`, it may be any length. */
export function numberMoments(to: usize, from: usize, step: i64, part: u32, rows: u32): void {
  if (part === PERIOD_YEAR && step === 1) {
    for (let at: u32 = 0; at < rows << 3; at += 16) v128.store(to + at, yearsOfPair(v128.load(from + at)));
    return;
  }
  const inverse = 1 / <f64>step;
  for (let at: u32 = 0; at < rows << 3; at += 8) {
    const days = wholeSteps(load<i64>(from + at), step, inverse);
    store<i64>(to + at, part === PERIOD_DAY ? days : numberOfDay(days, part));
  }
}

/** The ticks since the last multiple of `cycle`, over `divisor`, times `factor`. */
export function placesInCycle(
  to: usize,
  from: usize,
  cycle: i64,
  divisor: i64,
  factor: i64,
  rows: u32,
): void {
  const perCycle = 1 / <f64>cycle;
  const perDivisor = 1 / <f64>divisor;
  for (let at: u32 = 0; at < rows << 3; at += 8) {
    const ticks = load<i64>(from + at);
    const rest = ticks - wholeSteps(ticks, cycle, perCycle) * cycle;
    store<i64>(to + at, wholeSteps(rest, divisor, perDivisor) * factor);
  }
}

/** To the start of a period, given as for `numberMoments`. */
export function truncateMoments(
  state: usize,
  to: usize,
  from: usize,
  step: i64,
  period: u32,
  rows: u32,
): void {
  const inverse = 1 / <f64>step;
  for (let row: u32 = 0; row < rows; row++) {
    const days = wholeSteps(load<i64>(from + (row << 3)), step, inverse);
    storeSum(state, to, row, firstDayOfPeriod(numberOfDay(days, period), period), step, 0, 0);
  }
}

export function sumMultiples(
  state: usize,
  to: usize,
  a: usize,
  aFactor: i64,
  b: usize,
  bFactor: i64,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++)
    storeSum(state, to, row, load<i64>(a + (row << 3)), aFactor, load<i64>(b + (row << 3)), bFactor);
}

/** Adds `months` for each of a row's count. A day that the new month lacks becomes its last. */
export function addMonthsToMoments(
  state: usize,
  to: usize,
  from: usize,
  perDay: i64,
  counts: usize,
  months: i32,
  rows: u32,
): void {
  const inverse = 1 / <f64>perDay;
  for (let row: u32 = 0; row < rows; row++) {
    const ticks = load<i64>(from + (row << 3));
    const count = load<i64>(counts + (row << 3));
    const days = wholeSteps(ticks, perDay, inverse);
    const date = civilDate(days);
    const month = monthsUpTo(date) + count * months;
    const day = min(firstDayOfMonth(month) + <i64>dayIn(date), firstDayOfMonth(month + 1)) - 1;
    storeSum(state, to, row, day, perDay, ticks - days * perDay, 1);
    if (abs(<f64>monthsUpTo(date) + <f64>count * <f64>months) > MOST_MONTHS)
      markFault(state, row, FAULT_OVERFLOW);
  }
}
