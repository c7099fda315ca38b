import { FAULT_DIVISION_BY_ZERO, FAULT_OVERFLOW } from "../../layout/vectors";
import { daysOfInterval, monthsOfInterval, NANOS_PER_DAY, nanosOfInterval } from "../../lib/intervals";
import { heapRoom, keepOnHeap, markFault, spanLength, spanStart } from "../../lib/vectors/state";
import { highOfProduct, storeWide, WIDE_SIZE } from "../../lib/wide";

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
