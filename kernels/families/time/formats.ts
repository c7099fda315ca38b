// Parses and prints timestamps, by a format of layout.ts.

import {
  DAY_OF_YEAR,
  FAULT_MALFORMED,
  FAULT_OVERFLOW,
  ISO_WEEK_OF_YEAR,
  PERIOD_ISO_YEAR,
} from "../../layout/vectors";
import {
  civilDate,
  dayIn,
  daysSinceMonday,
  firstDayOfPeriod,
  floorDivide,
  monthIn,
  numberOfDay,
  SECONDS_PER_DAY,
  yearIn,
} from "../../lib/calendar";
import { printByte, printPadded, printSigned, printTwoDigits, printWord } from "../../lib/format/numbers";
import {
  byteAt,
  COLON,
  digitAt,
  LOWER_CASE,
  MINUS,
  PLUS,
  peek,
  RETURN,
  SLASH,
  SMALL_A,
  SMALL_Z,
  SPACE,
  TAB,
  UNDERSCORE,
} from "../../lib/text/characters";
import { daysOf, NO_DATE } from "../../lib/text/moments";
import { heapRoom, keepOnHeap, markFault, setSpan, spanEnd, spanStart } from "../../lib/vectors";
import {
  DAY,
  DAY_NAME,
  FIELD,
  FIELD_SIZE,
  FIRST_DAY_NAME,
  FRACTION,
  HALF_OF_DAY,
  HOUR,
  HOUR_OF_TWELVE,
  ISO_WEEK,
  ISO_WEEKDAY,
  ISO_YEAR,
  MINUTE,
  MONDAY_WEEK,
  MONTH,
  MONTH_NAME,
  NAME_COUNT,
  NAME_SIZE,
  OFFSET,
  SECOND,
  SHORT_YEAR,
  SUNDAY_WEEK,
  WEEKDAY,
  YEAR,
  YEAR_DAY,
  ZONE_NAME,
} from "./layout";

// What has been read is 32 bits for each field, and then where the zone's name ends.
const ZONE_END = ZONE_NAME + 1;
const FIELDS_SIZE = 4 * (ZONE_END + 1);
const SMALL_M: u32 = 0x6d;
const SMALL_P: u32 = 0x70;
const FIRST_SHORT_YEAR = 69;

// @inline
function get(fields: usize, field: u32): i32 {
  return load<i32>(fields + (field << 2));
}

// @inline
function set(fields: usize, field: u32, value: i32): void {
  store<i32>(fields + (field << 2), value);
}

// @inline
function isBlank(byte: u32): bool {
  return byte === SPACE || byte - TAB <= RETURN - TAB;
}

// @inline
function skipBlanks(at: usize, end: usize): usize {
  while (at < end && isBlank(byteAt(at))) at++;
  return at;
}

// Each of these gives where its part of the text ends, or 0.

// @inline
function readNumber(start: usize, end: usize, field: u32, digits: u32, fields: usize): usize {
  const last = min(end, start + digits);
  let number = 0;
  let at = start;
  for (; at < last && digitAt(at) <= 9; at++) number = number * 10 + digitAt(at);
  if (field === FRACTION) for (let place = at - start; place < 9; place++) number *= 10;
  set(fields, field, number);
  return at === start ? 0 : at;
}

function readName(at: usize, end: usize, names: usize, field: u32, letters: u32, fields: usize): usize {
  const isDay = field === DAY_NAME;
  const text = v128.or(v128.load(at), i8x16.splat(<i8>LOWER_CASE));
  const count = isDay ? 7 : 12;
  for (let index = 0; index < count; index++) {
    const name = names + NAME_SIZE * (index + (isDay ? FIRST_DAY_NAME : 0));
    const length = letters !== 0 ? letters : byteAt(name + NAME_SIZE - 1);
    const same = i8x16.bitmask(i8x16.eq(text, v128.or(v128.load(name), i8x16.splat(<i8>LOWER_CASE))));
    if (<u32>ctz(~same) < length || at + length > end) continue;
    set(fields, isDay ? WEEKDAY : MONTH, index + <i32>!isDay);
    return at + length;
  }
  return 0;
}

/** `Z`, or a sign and hours, which minutes and seconds may follow. */
function readOffset(at: usize, end: usize, fields: usize): usize {
  const sign = peek(at++, end);
  set(fields, OFFSET, 0);
  if ((sign | LOWER_CASE) === SMALL_Z) return at;
  if (sign !== PLUS && sign !== MINUS) return 0;
  for (let unit = 3600; unit > 0; unit /= 60) {
    const first = at + <usize>(unit < 3600 && peek(at, end) === COLON);
    if (first + 2 > end || digitAt(first) > 5 || digitAt(first + 1) > 9) return unit === 3600 ? 0 : at;
    set(
      fields,
      OFFSET,
      get(fields, OFFSET) + (sign === MINUS ? -unit : unit) * <i32>(digitAt(first) * 10 + digitAt(first + 1)),
    );
    at = first + 2;
  }
  return at;
}

function readZoneName(start: usize, end: usize, fields: usize): usize {
  let at = start;
  for (; at < end; at++) {
    const byte = byteAt(at);
    const isMark = byte === SLASH || byte === UNDERSCORE || byte === PLUS || byte === MINUS || byte === COLON;
    if ((byte | LOWER_CASE) - SMALL_A >= 26 && digitAt(at) > 9 && !isMark) break;
  }
  set(fields, ZONE_NAME, <i32>start);
  set(fields, ZONE_END, <i32>at);
  return at === start ? 0 : at;
}

function readHalfOfDay(at: usize, end: usize, fields: usize): usize {
  const first = peek(at, end) | LOWER_CASE;
  set(fields, HALF_OF_DAY, first === SMALL_P ? 12 : 0);
  return (first === SMALL_A || first === SMALL_P) && (peek(at + 1, end) | LOWER_CASE) === SMALL_M
    ? at + 2
    : 0;
}

/** Whether the whole text fits. White space in the format stands for any run of it. */
// @inline
function readFields(start: usize, end: usize, format: usize, length: u32, fields: usize): bool {
  let at = skipBlanks(start, end);
  for (let next = format + NAME_COUNT * NAME_SIZE; next < format + length; ) {
    const byte = byteAt(next);
    if (byte !== FIELD) {
      if (at === end || (byte === SPACE ? !isBlank(byteAt(at)) : byteAt(at) !== byte)) return false;
      at = byte === SPACE ? skipBlanks(at, end) : at + 1;
      next++;
      continue;
    }
    const field = byteAt(next + 1);
    const digits = byteAt(next + 2);
    next += FIELD_SIZE;
    if (field < <u32>MONTH_NAME) at = readNumber(at, end, field, digits, fields);
    else if (field <= <u32>DAY_NAME) at = readName(at, end, format, field, digits, fields);
    else if (field === HALF_OF_DAY) at = readHalfOfDay(at, end, fields);
    else at = field === OFFSET ? readOffset(at, end, fields) : readZoneName(at, end, fields);
    if (at === 0) return false;
  }
  return skipBlanks(at, end) === end;
}

/** `given` has a bit for each field of the format. */
// @inline
function has(given: u32, field: u32): bool {
  return (given & (1 << field)) !== 0;
}

/** For a format with no month and no day of one. */
function dayByCounting(fields: usize, given: u32, year: i32): i32 {
  const first = daysOf(year, 1, 1);
  if (has(given, YEAR_DAY)) {
    const day = first + get(fields, YEAR_DAY) - 1;
    return day >= first && day < daysOf(year + 1, 1, 1) ? day : NO_DATE;
  }
  const isIso = has(given, ISO_WEEK) || has(given, ISO_YEAR);
  const fromSunday = has(given, SUNDAY_WEEK);
  if (!isIso && !fromSunday && !has(given, MONDAY_WEEK)) return first;
  const weekday = get(fields, has(given, ISO_WEEKDAY) ? ISO_WEEKDAY : WEEKDAY);
  const hasWeekday = has(given, ISO_WEEKDAY) || has(given, WEEKDAY) || has(given, DAY_NAME);
  const week = get(fields, isIso ? ISO_WEEK : fromSunday ? SUNDAY_WEEK : MONDAY_WEEK);
  if (week > 53 || (isIso && week === 0)) return NO_DATE;
  const firstWeek = isIso
    ? <i32>firstDayOfPeriod(has(given, ISO_YEAR) ? get(fields, ISO_YEAR) : year, PERIOD_ISO_YEAR)
    : first + 6 - <i32>daysSinceMonday(first + 6 + <i32>fromSunday);
  return firstWeek + 7 * (week - 1) + (hasWeekday ? (weekday + 6 + <i32>fromSunday) % 7 : 0);
}

// @inline
function dayOf(fields: usize, given: u32): i32 {
  let year = get(fields, YEAR);
  if (has(given, SHORT_YEAR))
    year = get(fields, SHORT_YEAR) + (get(fields, SHORT_YEAR) < FIRST_SHORT_YEAR ? 2000 : 1900);
  if (get(fields, WEEKDAY) > 6 || <u32>(get(fields, ISO_WEEKDAY) - 1) > 6) return NO_DATE;
  const isPlain = has(given, DAY) || has(given, MONTH) || has(given, MONTH_NAME);
  return isPlain ? daysOf(year, get(fields, MONTH), get(fields, DAY)) : dayByCounting(fields, given, year);
}

/** Negative for a time that the clock lacks. */
// @inline
function secondsOf(fields: usize, given: u32): i32 {
  let hour = get(fields, has(given, HOUR_OF_TWELVE) ? HOUR_OF_TWELVE : HOUR);
  if (has(given, HOUR_OF_TWELVE) && <u32>(hour - 1) > 11) return -1;
  if (hour > (has(given, HALF_OF_DAY) ? 12 : 23) || get(fields, MINUTE) > 59 || get(fields, SECOND) > 59)
    return -1;
  if (has(given, HALF_OF_DAY)) hour = (hour % 12) + get(fields, HALF_OF_DAY);
  return (hour * 60 + get(fields, MINUTE)) * 60 + get(fields, SECOND);
}

/** With a `perSecond` of 0 it gives the name of each zone, which is empty where the text does not fit. */
export function parseMoments(
  state: usize,
  to: usize,
  spans: usize,
  perSecond: i64,
  format: usize,
  length: u32,
  given: u32,
  rows: u32,
): void {
  const fields = heapRoom(state, FIELDS_SIZE);
  if (fields === 0) return;
  // Every row that fits sets the same fields, so the others keep these values.
  memory.fill(fields, 0, FIELDS_SIZE);
  set(fields, YEAR, 1900);
  set(fields, MONTH, 1);
  set(fields, DAY, 1);
  set(fields, ISO_WEEK, 1);
  set(fields, ISO_WEEKDAY, 1);
  for (let row: u32 = 0; row < rows; row++) {
    const fits = readFields(spanStart(spans, row), spanEnd(spans, row), format, length, fields);
    if (perSecond === 0) {
      setSpan(
        to,
        row,
        fits ? get(fields, ZONE_NAME) : spans,
        fits ? get(fields, ZONE_END) - get(fields, ZONE_NAME) : 0,
      );
      continue;
    }
    const day = fits ? dayOf(fields, given) : NO_DATE;
    const time = secondsOf(fields, given);
    const seconds = <i64>day * SECONDS_PER_DAY + <i64>(time - get(fields, OFFSET));
    const ticks =
      seconds * perSecond +
      <i64>(perSecond === 1_000_000 ? get(fields, FRACTION) / 1000 : get(fields, FRACTION));
    store<i64>(to + (row << 3), ticks);
    if (day === NO_DATE || time < 0) markFault(state, row, FAULT_MALFORMED);
    else if (abs(<f64>seconds * <f64>perSecond - <f64>ticks) > 1e18) markFault(state, row, FAULT_OVERFLOW);
  }
}

// Printing.

// @inline
function numberOf(field: u32, days: i64, date: i64, seconds: u32): i64 {
  switch (field) {
    case YEAR:
      return yearIn(date);
    case SHORT_YEAR:
      return abs(yearIn(date)) % 100;
    case MONTH:
      return monthIn(date);
    case DAY:
      return dayIn(date);
    case HOUR:
      return seconds / 3600;
    case HOUR_OF_TWELVE:
      return ((seconds / 3600 + 11) % 12) + 1;
    case MINUTE:
      return (seconds / 60) % 60;
    case SECOND:
      return seconds % 60;
    case YEAR_DAY:
      return numberOfDay(days, DAY_OF_YEAR);
    case WEEKDAY:
      return daysSinceMonday(days + 1);
    case ISO_WEEKDAY:
      return daysSinceMonday(days) + 1;
    case SUNDAY_WEEK:
    case MONDAY_WEEK:
      return (numberOfDay(days, DAY_OF_YEAR) + 6 - daysSinceMonday(days + <i64>(field === SUNDAY_WEEK))) / 7;
    default:
      return numberOfDay(days, field === ISO_WEEK ? ISO_WEEK_OF_YEAR : PERIOD_ISO_YEAR);
  }
}

// @inline
function printNumber(to: usize, number: i64, digits: u32): usize {
  if (digits === 2) return printTwoDigits(to, <u32>number);
  return digits === 0 || <u64>number > 9999 ? printSigned(to, number) : printPadded(to, <u32>number, digits);
}

function printFraction(to: usize, nanos: u32, digits: u32): usize {
  printPadded(printPadded(to, nanos / 1_000_000, 3), nanos % 1_000_000, 6);
  return to + digits;
}

/** As `+02`, `+05:30` or `-04:56:02`. */
function printOffset(to: usize, offset: i32): usize {
  const size = <u32>abs(offset);
  let end = printTwoDigits(printByte(to, offset < 0 ? MINUS : PLUS), size / 3600);
  if (size % 3600 !== 0) end = printTwoDigits(printByte(end, COLON), (size / 60) % 60);
  return size % 60 === 0 ? end : printTwoDigits(printByte(end, COLON), size % 60);
}

/** `length` is that of the format, and `room` the most that a row takes. `offsets` are the seconds ahead of UTC. */
export function printMoments(
  state: usize,
  to: usize,
  from: usize,
  offsets: usize,
  perSecond: i64,
  format: usize,
  length: u32,
  room: u32,
  rows: u32,
): void {
  const nanosPerTick = <u32>(1_000_000_000 / perSecond);
  for (let row: u32 = 0; row < rows; row++) {
    let end = heapRoom(state, room);
    if (end === 0) return;
    const ticks = load<i64>(from + (row << 3));
    const allSeconds =
      perSecond === 1_000_000 ? floorDivide(ticks, 1_000_000) : floorDivide(ticks, perSecond);
    const days = floorDivide(allSeconds, SECONDS_PER_DAY);
    const seconds = <u32>(allSeconds - days * SECONDS_PER_DAY);
    const date = civilDate(days);
    for (let at = format + NAME_COUNT * NAME_SIZE; at < format + length; ) {
      if (byteAt(at) !== FIELD) {
        end = printByte(end, byteAt(at++));
        continue;
      }
      const field = byteAt(at + 1);
      const digits = byteAt(at + 2);
      at += FIELD_SIZE;
      if (field === FRACTION)
        end = printFraction(end, <u32>(ticks - allSeconds * perSecond) * nanosPerTick, digits);
      else if (field < <u32>MONTH_NAME) end = printNumber(end, numberOf(field, days, date, seconds), digits);
      else if (field === HALF_OF_DAY) end = seconds < 12 * 3600 ? printWord(end, "AM") : printWord(end, "PM");
      else if (field === OFFSET) end = printOffset(end, load<i32>(offsets + (row << 3)));
      else {
        const name =
          format +
          NAME_SIZE *
            (field === DAY_NAME ? FIRST_DAY_NAME + <u32>daysSinceMonday(days + 1) : monthIn(date) - 1);
        v128.store(end, v128.load(name));
        end += digits !== 0 ? digits : byteAt(name + NAME_SIZE - 1);
      }
    }
    keepOnHeap(state, to, row, end);
  }
}
