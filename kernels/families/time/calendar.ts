// Dates and times made of their parts, and the buckets that they fall into. Every vector here has 64 bits a row.

import { FAULT_DIVISION_BY_ZERO, FAULT_MALFORMED, FAULT_OVERFLOW } from "../../layout/vectors";
import {
  civilDate,
  dayIn,
  daysOfInterval,
  firstDayOfMonth,
  floorDivide,
  monthsOfInterval,
  monthsUpTo,
  NANOS_PER_DAY,
  nanosOfInterval,
} from "../../lib/calendar";
import { heapRoom, keepOnHeap, markFault, spanLength, spanStart } from "../../lib/vectors";
import { highOfProduct, storeWide, WIDE_SIZE } from "../../lib/wide";

const MICROS_PER_MINUTE: i64 = 60_000_000;
/** Beyond every date, and within the calendar. */
const MOST_YEARS: i64 = 10_000_000;

// @inline
function at(vector: usize, row: u32): i64 {
  return load<i64>(vector + (row << 3));
}

// @inline
function remainder(dividend: i64, divisor: i64): i64 {
  const rest = dividend % divisor;
  return rest < 0 ? rest + divisor : rest;
}

export function makeDates(
  state: usize,
  to: usize,
  years: usize,
  months: usize,
  days: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const year = at(years, row);
    const month = 12 * year + at(months, row) - 1;
    const first = firstDayOfMonth(month);
    const date = first + at(days, row) - 1;
    const isInMonth = <u64>(date - first) < 28 || (date >= first && date < firstDayOfMonth(month + 1));
    store<i64>(to + (row << 3), <i32>date);
    if (year > MOST_YEARS || year < -MOST_YEARS) markFault(state, row, FAULT_OVERFLOW);
    else if (<u64>(at(months, row) - 1) > 11 || !isInMonth) markFault(state, row, FAULT_MALFORMED);
    else if (date !== <i64>(<i32>date)) markFault(state, row, FAULT_OVERFLOW);
  }
}

export function lastDays(state: usize, to: usize, dates: usize, rows: u32): void {
  // Neighbours are often in one month.
  let first: i64 = 0;
  let last: i64 = -1;
  for (let row: u32 = 0; row < rows; row++) {
    const days = at(dates, row);
    if (days < first || days > last) {
      const date = civilDate(days);
      first = days - dayIn(date) + 1;
      last = firstDayOfMonth(monthsUpTo(date) + 1) - 1;
    }
    store<i64>(to + (row << 3), last);
    if (last > <i64>i32.MAX_VALUE) markFault(state, row, FAULT_OVERFLOW);
  }
}

/** In microseconds, of which there may be `most`. A leap second runs into the next minute. */
export function makeTimes(
  state: usize,
  to: usize,
  hours: usize,
  minutes: usize,
  micros: usize,
  most: i64,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const time = (at(hours, row) * 60 + at(minutes, row)) * MICROS_PER_MINUTE + at(micros, row);
    const isOnClock =
      <u64>at(hours, row) <= 24 && <u64>at(minutes, row) < 60 && <u64>at(micros, row) < 61_000_000;
    store<i64>(to + (row << 3), time);
    if (!isOnClock || time > most) markFault(state, row, FAULT_MALFORMED);
  }
}

/** A bucket is some `months` or some `lengths` of ticks, never both. One of them starts at the origin, or in its month. */
export function bucketMoments(
  state: usize,
  to: usize,
  from: usize,
  months: usize,
  lengths: usize,
  origins: usize,
  perDay: i64,
  rows: u32,
): void {
  // Neighbours are often in one bucket, which saves the divisions.
  let start: i64 = 0;
  let knownLength: i64 = 0;
  let knownOrigin: i64 = 0;
  let phase: i64 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    const ticks = at(from, row);
    const count = at(months, row);
    const length = at(lengths, row);
    const origin = at(origins, row);
    if (count === 0 && length > 0) {
      const isKnown = length === knownLength && origin === knownOrigin;
      if (!isKnown) phase = remainder(origin, length);
      if (!isKnown || ticks < start || <u64>(ticks - start) >= <u64>length) {
        const beyond = remainder(ticks, length) - phase;
        start = ticks - (beyond < 0 ? beyond + length : beyond);
        if (start > ticks) markFault(state, row, FAULT_OVERFLOW);
        knownLength = start > ticks ? 0 : length;
        knownOrigin = origin;
      }
      store<i64>(to + (row << 3), start);
    } else if (count > 0 && length === 0) {
      const month = monthsUpTo(civilDate(floorDivide(ticks, perDay)));
      const day = firstDayOfMonth(
        month - remainder(month - monthsUpTo(civilDate(floorDivide(origin, perDay))), count),
      );
      store<i64>(to + (row << 3), day * perDay);
      if (count > 12 * MOST_YEARS || day < i64.MIN_VALUE / perDay) markFault(state, row, FAULT_OVERFLOW);
    } else markFault(state, row, FAULT_MALFORMED);
  }
}

/**
 * The time from each start to its end by the calendar: for `part` 0 its months, for 1 its further days, and for 2 the
 * ticks that are left. As in PostgreSQL, a month that is borrowed has the days of the earlier one. With `isClamped`,
 * the last day of a month stands for those that it lacks, and only the months count.
 */
export function agesOfMoments(
  to: usize,
  ends: usize,
  starts: usize,
  perDay: i64,
  part: u32,
  isClamped: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const early = min(at(starts, row), at(ends, row));
    const late = max(at(starts, row), at(ends, row));
    const earlyDay = floorDivide(early, perDay);
    const lateDay = floorDivide(late, perDay);
    const first = civilDate(earlyDay);
    const last = civilDate(lateDay);
    const ticks = late - lateDay * perDay - (early - earlyDay * perDay);
    const month = monthsUpTo(isClamped ? last : first);
    const length = firstDayOfMonth(month + 1) - firstDayOfMonth(month);
    const days = <i64>dayIn(last) - min(<i64>dayIn(first), length) - <i64>(ticks < 0);
    let age = monthsUpTo(last) - monthsUpTo(first) - <i64>(days < 0);
    if (part === 1) age = days < 0 ? days + length : days;
    if (part === 2) age = ticks < 0 ? ticks + perDay : ticks;
    store<i64>(to + (row << 3), early === at(starts, row) ? age : -age);
  }
}

const INTERVAL_SIZE = 16;
const SECONDS_PER_DAY: f64 = 86_400;

// @inline
function checkParts(state: usize, row: u32, months: i64, days: i64, micros: i64, nanos: i64): void {
  const hasWrapped = abs(<f64>micros * 1000 + <f64>nanos - <f64>(micros * 1000 + nanos)) > 1e18;
  if (months !== <i64>(<i32>months) || days !== <i64>(<i32>days) || hasWrapped)
    markFault(state, row, FAULT_OVERFLOW);
}

/** Says whether the heap had room. */
// @inline
function keepInterval(
  state: usize,
  to: usize,
  row: u32,
  months: i64,
  days: i64,
  micros: i64,
  nanos: i64,
): bool {
  const at = heapRoom(state, INTERVAL_SIZE);
  if (at === 0) return false;
  store<i32>(at, <i32>months);
  store<i32>(at, <i32>days, 4);
  store<i64>(at, micros * 1000 + nanos, 8);
  keepOnHeap(state, to, row, at + INTERVAL_SIZE);
  checkParts(state, row, months, days, micros, nanos);
  return true;
}

/** In 128 bits of nanoseconds, with months of 30 days. It fails where packing would. */
export function measureIntervals(
  state: usize,
  to: usize,
  months: usize,
  days: usize,
  micros: usize,
  nanos: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const at = row << 3;
    const allDays = 30 * load<i64>(months + at) + load<i64>(days + at);
    const clock = load<i64>(micros + at) * 1000 + load<i64>(nanos + at);
    const low = <u64>(allDays * NANOS_PER_DAY + clock);
    const high = <i64>highOfProduct(allDays, NANOS_PER_DAY) - (allDays < 0 ? NANOS_PER_DAY : 0);
    storeWide(to + row * WIDE_SIZE, low, high + (clock >> 63) + <i64>(low < <u64>clock));
    checkParts(
      state,
      row,
      load<i64>(months + at),
      load<i64>(days + at),
      load<i64>(micros + at),
      load<i64>(nanos + at),
    );
  }
}

export function packIntervals(
  state: usize,
  to: usize,
  months: usize,
  days: usize,
  micros: usize,
  nanos: usize,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const at = row << 3;
    if (
      !keepInterval(
        state,
        to,
        row,
        load<i64>(months + at),
        load<i64>(days + at),
        load<i64>(micros + at),
        load<i64>(nanos + at),
      )
    )
      return;
  }
}

/** From 0, the parts are the months, the days, the microseconds, and the nanoseconds beyond those. */
export function unpackIntervals(to: usize, spans: usize, part: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const at = spanStart(spans, row);
    const bytes = spanLength(spans, row);
    let count: i64;
    if (part < 2) count = part === 0 ? monthsOfInterval(at, bytes) : daysOfInterval(at, bytes);
    else count = part === 2 ? nanosOfInterval(at, bytes) / 1000 : nanosOfInterval(at, bytes) % 1000;
    store<i64>(to + (row << 3), count);
  }
}

// @inline
function scaled(count: i64, factor: f64, divides: bool): f64 {
  return divides ? <f64>count / factor : <f64>count * factor;
}

// @inline
function toSixPlaces(value: f64): f64 {
  return nearest(value * 1e6) / 1e6;
}

/** Rounds as PostgreSQL and DuckDB do: a fraction of a month becomes days, and one of a day becomes seconds. */
export function scaleIntervals(
  state: usize,
  to: usize,
  spans: usize,
  factors: usize,
  divides: bool,
  rows: u32,
): void {
  for (let row: u32 = 0; row < rows; row++) {
    const at = spanStart(spans, row);
    const bytes = spanLength(spans, row);
    const factor = load<f64>(factors + (row << 3));
    const nanos = nanosOfInterval(at, bytes);
    const months = scaled(monthsOfInterval(at, bytes), factor, divides);
    const days = scaled(daysOfInterval(at, bytes), factor, divides);
    const spareDays = toSixPlaces((months - trunc(months)) * 30);
    const seconds = toSixPlaces((days - trunc(days) + spareDays - trunc(spareDays)) * SECONDS_PER_DAY);
    const carried = trunc(seconds / SECONDS_PER_DAY);
    const micros = scaled(nanos / 1000, factor, divides) + (seconds - carried * SECONDS_PER_DAY) * 1e6;
    const finer =
      nanos % 1000 === 0 ? 0 : (micros - nearest(micros)) * 1000 + scaled(nanos % 1000, factor, divides);
    const fits = max(max(abs(months), abs(days)), max(abs(micros), abs(finer))) < 1e18;
    if (!fits) markFault(state, row, divides && factor === 0 ? FAULT_DIVISION_BY_ZERO : FAULT_OVERFLOW);
    const hasRoom = fits
      ? keepInterval(
          state,
          to,
          row,
          <i64>months,
          <i64>days + <i64>(trunc(spareDays) + carried),
          <i64>nearest(micros),
          <i64>nearest(finer),
        )
      : keepInterval(state, to, row, 0, 0, 0, 0);
    if (!hasRoom) return;
  }
}
