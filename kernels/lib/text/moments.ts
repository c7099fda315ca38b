// Parses dates, times and timestamps.

import {
  COMPACT,
  DAY_FIRST,
  FAR_YEARS,
  HAS_TIME,
  HAS_ZONE,
  INEXACT,
  MALFORMED,
  MOMENT_FLAGS,
  MOMENT_NANOS,
  MOMENT_SECONDS,
  MONTH_FIRST,
  OUT_OF_RANGE,
  PARSED,
  SHORT_YEARS,
} from "../../layout/text";
import { DAYS_PER_ERA, DAYS_TO_1970, firstDayOfMonth, SECONDS_PER_DAY } from "../calendar";
import {
  BACKSLASH,
  byteAt,
  COLON,
  COMMA,
  digitAt,
  LOWER_CASE,
  MINUS,
  POINT,
  peek,
  SLASH,
  SMALL_A,
  SMALL_T,
  SMALL_Z,
  SPACE,
  skipDigits,
  skipSign,
  wordAt,
} from "./characters";

export const NO_DATE: i32 = i32.MIN_VALUE;
/** Enough 400-year eras to make every year of six digits positive. */
const ERAS_AHEAD: i32 = 2500;
const FIRST_SHORT_YEAR: i32 = 69;

/** The first eight letters of each name, as `wordAt` gives them. */
// biome-ignore format: a table
const MONTH_WORDS = memory.data<u64>([
  0x797261756e616a, 0x7972617572626566, 0x686372616d, 0x6c69727061, 0x79616d, 0x656e756a,
  0x796c756a, 0x747375677561, 0x65626d6574706573, 0x7265626f74636f, 0x7265626d65766f6e, 0x7265626d65636564,
]);
const LONGEST_MONTH: usize = 9;
/** The last eight letters of the one name that has nine. */
const END_OF_SEPTEMBER: u64 = 0x7265626d65747065;

/** Days since 1970, or `NO_DATE` for a day that the calendar lacks. */
// @inline
export function daysOf(year: i32, month: i32, day: i32): i32 {
  const isLeap = (year & 3) === 0 && (year % 100 !== 0 || (year & 15) === 0);
  const length = month === 2 ? 28 + <i32>isLeap : 30 + ((month + (month >> 3)) & 1);
  // Years that begin in March have their leap day last.
  const years = <u32>(year - <i32>(month <= 2) + 400 * ERAS_AHEAD);
  const dayOfYear = <u32>(153 * (month <= 2 ? month + 9 : month - 3) + 2) / 5 + day - 1;
  const days = <i32>(years * 365 + years / 4 - years / 100 + years / 400 + dayOfYear);
  const exists = <u32>(month - 1) < 12 && <u32>(day - 1) < <u32>length;
  return exists ? days - ERAS_AHEAD * <i32>DAYS_PER_ERA - DAYS_TO_1970 : NO_DATE;
}

function numberBetween(at: usize, end: usize): i32 {
  let value: i32 = 0;
  for (; at < end; at++) value = value * 10 + digitAt(at);
  return value;
}

/** A part is a run of digits or of letters. */
function skipPart(start: usize, end: usize): usize {
  let at = skipDigits(start, end);
  if (at === start) while ((peek(at, end) | LOWER_CASE) - SMALL_A < 26) at++;
  return at;
}

function skipSeparator(at: usize, end: usize): usize {
  const mark = peek(at, end);
  if (mark === MINUS || mark === SLASH || mark === SPACE) return at + 1;
  if (mark !== POINT && mark !== COMMA) return at;
  return at + 1 + <usize>(peek(at + 1, end) === SPACE);
}

/** A day or a month in digits; 0 for anything else. */
function smallNumber(at: usize, end: usize): i32 {
  return end - at <= 2 && digitAt(at) <= 9 ? numberBetween(at, end) : 0;
}

/** An English name, or three or more of its first letters; 0 for anything else. */
function namedMonth(at: usize, end: usize): i32 {
  if (end - at < 3 || end - at > LONGEST_MONTH) return 0;
  if (end - at === LONGEST_MONTH && wordAt(at + 1, 8) !== END_OF_SEPTEMBER) return 0;
  const length = min<usize>(end - at, 8);
  for (let month = 0; month < 12; month++) {
    const name = load<u64>(MONTH_WORDS + (month << 3));
    if ((name & (<u64>-1 >> <u64>(64 - 8 * length))) === wordAt(at, length)) return month + 1;
  }
  return 0;
}

function dateOf(year: usize, yearEnd: usize, month: i32, day: i32, style: u32): i32 {
  if (digitAt(year) > 9) return NO_DATE;
  const number = numberBetween(year, yearEnd);
  if (yearEnd - year === 4) return daysOf(number, month, day);
  if (yearEnd - year !== 2 || (style & SHORT_YEARS) === 0) return NO_DATE;
  return daysOf(number + (number < FIRST_SHORT_YEAR ? 2000 : 1900), month, day);
}

function compactDate(at: usize, end: usize, style: u32): i32 {
  if (end - at !== ((style & SHORT_YEARS) !== 0 ? 6 : 8)) return NO_DATE;
  if ((style & (DAY_FIRST | MONTH_FIRST)) === 0) {
    return dateOf(at, end - 4, numberBetween(end - 4, end - 2), numberBetween(end - 2, end), style);
  }
  const first = numberBetween(at, at + 2);
  const second = numberBetween(at + 2, at + 4);
  return (style & DAY_FIRST) !== 0
    ? dateOf(at + 4, end, second, first, style)
    : dateOf(at + 4, end, first, second, style);
}

/** A year of up to six digits, perhaps with a sign, and then a month and a day of two. */
function farDate(start: usize, yearEnd: usize, end: usize): i32 {
  const first = skipSign(start, end);
  const digits = yearEnd - first;
  const isDashed = byteAt(yearEnd) === MINUS && byteAt(yearEnd + 3) === MINUS;
  if (digits < 4 || digits > 6 || !isDashed || skipDigits(yearEnd + 1, end) !== yearEnd + 3) return NO_DATE;
  if (skipDigits(yearEnd + 4, end) !== yearEnd + 6) return NO_DATE;
  const year = numberBetween(first, yearEnd);
  const month = numberBetween(yearEnd + 1, yearEnd + 3);
  return daysOf(byteAt(start) === MINUS ? -year : year, month, numberBetween(yearEnd + 4, yearEnd + 6));
}

// @inline
function finish(days: i32, end: usize, moment: usize): usize {
  store<i64>(moment, <i64>days * SECONDS_PER_DAY, MOMENT_SECONDS);
  return days === NO_DATE ? 0 : end;
}

/** Stores the midnight of the date that the text begins with. Gives where that date ends, or 0. */
export function scanDate(a: usize, end: usize, style: u32, moment: usize): usize {
  const aEnd = skipPart(skipSign(a, end), end);
  const isFar = skipSign(a, end) !== a || ((style & FAR_YEARS) !== 0 && aEnd - a > 4);
  if (isFar && skipDigits(a + 1, end) === aEnd) return finish(farDate(a, aEnd, end), aEnd + 6, moment);
  if ((style & COMPACT) !== 0 && aEnd - a > 4 && digitAt(a) <= 9)
    return finish(compactDate(a, aEnd, style), aEnd, moment);
  const b = skipSeparator(aEnd, end);
  const bEnd = skipPart(b, end);
  const c = skipSeparator(bEnd, end);
  const cEnd = skipDigits(c, end);
  if (a === aEnd || b === bEnd || c === cEnd) return 0;

  const first = smallNumber(a, aEnd);
  const second = smallNumber(b, bEnd);
  const isYearFirst = aEnd - a === 4 || style === SHORT_YEARS;
  let days = NO_DATE;
  if (digitAt(a) > 9) {
    days = dateOf(c, cEnd, namedMonth(a, aEnd), second, style);
  } else if (digitAt(b) > 9) {
    const month = namedMonth(b, bEnd);
    days = isYearFirst
      ? dateOf(a, aEnd, month, smallNumber(c, cEnd), style)
      : dateOf(c, cEnd, month, first, style);
  } else if (byteAt(aEnd) === byteAt(bEnd) && byteAt(aEnd) !== SPACE && byteAt(aEnd) !== COMMA) {
    // 2026.1.2 is as likely to be a version.
    const isVersion = byteAt(aEnd) === POINT && cEnd - b < 5;
    if (isYearFirst) days = isVersion ? NO_DATE : dateOf(a, aEnd, second, smallNumber(c, cEnd), style);
    else if ((style & DAY_FIRST) !== 0) days = dateOf(c, cEnd, second, first, style);
    else if ((style & MONTH_FIRST) !== 0) days = dateOf(c, cEnd, first, second, style);
  }
  return finish(days, cEnd, moment);
}

// Each parser here needs `MOMENT_SIZE` bytes at `moment` to work in.

export const NANOS_PER_SECOND: u32 = 1_000_000_000;
const AM_WORD: u64 = 0x6d61;
const PM_WORD: u64 = 0x6d70;
const UTC_WORD: u64 = 0x637475;
const GMT_WORD: u64 = 0x746d67;
const NO_OFFSET: i32 = i32.MIN_VALUE;

/** Two digits below 60, or else -1. */
// @inline
function sixtieths(at: usize, end: usize): i32 {
  return at + 2 <= end && digitAt(at) < 6 && digitAt(at + 1) <= 9 ? digitAt(at) * 10 + digitAt(at + 1) : -1;
}

// @inline
function addSeconds(moment: usize, seconds: i32): void {
  store<i64>(moment, load<i64>(moment, MOMENT_SECONDS) + seconds, MOMENT_SECONDS);
}

/** Adds the time of day that the text begins with. Gives where it ends, or 0. */
function scanTime(start: usize, end: usize, moment: usize): usize {
  let at = skipDigits(start, end);
  let hours = numberBetween(start, at);
  const minutes = sixtieths(at + 1, end);
  if (at === start || at - start > 2 || minutes < 0 || byteAt(at) !== COLON) return 0;
  at += 3;
  let seconds = 0;
  if (peek(at, end) === COLON) {
    seconds = sixtieths(at + 1, end);
    if (seconds < 0) return 0;
    at += 3;
    if (peek(at, end) === POINT || peek(at, end) === COMMA) {
      const last = skipDigits(++at, end);
      if (last === at) return 0;
      let nanos: u32 = 0;
      for (let place = 0; place < 9; place++) nanos = nanos * 10 + (at < last ? digitAt(at++) : 0);
      for (; at < last; at++) if (digitAt(at) !== 0) return 0;
      store<u32>(moment, nanos, MOMENT_NANOS);
    }
  }
  const suffix = at + <usize>(peek(at, end) === SPACE);
  const half: u64 = suffix + 2 <= end ? wordAt(suffix, 2) : 0;
  if (half === AM_WORD || half === PM_WORD) {
    if (hours === 0 || hours > 12) return 0;
    hours = (hours % 12) + (half === PM_WORD ? 12 : 0);
    at = suffix + 2;
  }
  addSeconds(moment, (hours * 60 + minutes) * 60 + seconds);
  return hours < 24 ? at : 0;
}

/** Seconds ahead of UTC, or `NO_OFFSET`. */
function parseOffset(start: usize, end: usize): i32 {
  if (end - start === 1 && (byteAt(start) | LOWER_CASE) === SMALL_Z) return 0;
  if (end - start === 3 && (wordAt(start, 3) === UTC_WORD || wordAt(start, 3) === GMT_WORD)) return 0;
  const hours = sixtieths(start + 1, end);
  if (skipSign(start, end) === start || hours < 0 || hours > 23) return NO_OFFSET;
  let seconds = hours * 3600;
  let at = start + 3;
  for (let unit = 60; unit > 0 && at < end; unit /= 60, at += 2) {
    if (byteAt(at) === COLON) at++;
    if (sixtieths(at, end) < 0) return NO_OFFSET;
    seconds += unit * sixtieths(at, end);
  }
  return at !== end ? NO_OFFSET : byteAt(start) === MINUS ? -seconds : seconds;
}

/** A date, which a time of day may follow, and that an offset from UTC. */
export function parseMoment(start: usize, end: usize, style: u32, moment: usize): bool {
  store<u32>(moment, 0, MOMENT_NANOS);
  store<u32>(moment, 0, MOMENT_FLAGS);
  let at = scanDate(start, end, style, moment);
  if (at === 0 || at === end) return at !== 0;
  if (byteAt(at) === COMMA) at++;
  if (peek(at, end) !== SPACE && (peek(at, end) | LOWER_CASE) !== SMALL_T) return false;
  at = scanTime(at + 1, end, moment);
  store<u32>(moment, HAS_TIME, MOMENT_FLAGS);
  if (at === 0 || at === end) return at !== 0;
  const offset = parseOffset(at + <usize>(byteAt(at) === SPACE), end);
  if (offset === NO_OFFSET) return false;
  addSeconds(moment, -offset);
  store<u32>(moment, HAS_TIME | HAS_ZONE, MOMENT_FLAGS);
  return true;
}

/** Stores a moment as 64 bits of ticks, of which a second has 1, a thousand, a million or a billion. */
export function storeTicks(moment: usize, perSecond: u32, to: usize): u32 {
  const seconds = load<i64>(moment, MOMENT_SECONDS);
  const nanos = load<u32>(moment, MOMENT_NANOS);
  const nanosPerTick = NANOS_PER_SECOND / perSecond;
  if (nanos % nanosPerTick !== 0) return INEXACT;
  const ticks = seconds * <i64>perSecond + <i64>(nanos / nanosPerTick);
  // Just past the range, the count wraps around to the other sign.
  if (Math.abs(<f64>seconds * <f64>perSecond) > 1e19 || (ticks ^ seconds) < 0) return OUT_OF_RANGE;
  store<i64>(to, ticks);
  return PARSED;
}

/** Stores 32 bits of days. A time of day is `INEXACT`, unless it is midnight. */
export function parseDate(start: usize, end: usize, style: u32, moment: usize, to: usize): u32 {
  if (!parseMoment(start, end, style, moment)) return MALFORMED;
  const seconds = load<i64>(moment, MOMENT_SECONDS);
  if (seconds % SECONDS_PER_DAY !== 0 || load<u32>(moment, MOMENT_NANOS) !== 0) return INEXACT;
  store<i32>(to, <i32>(seconds / SECONDS_PER_DAY));
  return PARSED;
}

export function parseTimestamp(
  start: usize,
  end: usize,
  style: u32,
  perSecond: u32,
  moment: usize,
  to: usize,
): u32 {
  return parseMoment(start, end, style, moment) ? storeTicks(moment, perSecond, to) : MALFORMED;
}

/** Stores 64 bits of ticks since midnight. */
export function parseTime(start: usize, end: usize, perSecond: u32, moment: usize, to: usize): u32 {
  store<i64>(moment, 0, MOMENT_SECONDS);
  store<u32>(moment, 0, MOMENT_NANOS);
  return scanTime(start, end, moment) === end ? storeTicks(moment, perSecond, to) : MALFORMED;
}

// The further spellings of dates and times that a cast takes, as DuckDB's does. In a file they would be too often text.

// As `wordAt` gives them.
const EPOCH_WORD: u64 = 0x68636f7065;
const BEFORE_CHRIST_WORD: u64 = 0x2963622820;

/** Stores the midnight of `epoch`, `2026 3 4` or `44-03-15 (BC)`, and gives where that ends, or 0. */
export function scanLooseDate(start: usize, end: usize, moment: usize): usize {
  store<i64>(moment, 0, MOMENT_SECONDS);
  store<u32>(moment, 0, MOMENT_NANOS);
  if (end - start === 5 && wordAt(start, 5) === EPOCH_WORD) return end;
  const isNegative = byteAt(start) === MINUS;
  const first = start + <usize>isNegative;
  const yearEnd = skipDigits(first, end);
  const mark = peek(yearEnd, end);
  const monthEnd = skipDigits(yearEnd + 1, end);
  const dayEnd = skipDigits(monthEnd + 1, end);
  if (
    (mark !== MINUS && mark !== SLASH && mark !== SPACE && mark !== BACKSLASH) ||
    peek(monthEnd, end) !== mark
  )
    return 0;
  const isBefore = !isNegative && dayEnd + 5 <= end && wordAt(dayEnd, 5) === BEFORE_CHRIST_WORD;
  // In 01/02/03, nothing shows which is the year.
  const fewestDigits: usize = isNegative || isBefore ? 1 : 3;
  if (
    yearEnd - first < fewestDigits ||
    yearEnd - first > 7 ||
    monthEnd - yearEnd > 3 ||
    dayEnd - monthEnd > 3
  )
    return 0;
  const year = numberBetween(first, yearEnd);
  const month = numberBetween(yearEnd + 1, monthEnd);
  const day = numberBetween(monthEnd + 1, dayEnd);
  const months = 12 * <i64>(isBefore ? 1 - year : isNegative ? -year : year) + month - 1;
  const days = firstDayOfMonth(months) + day - 1;
  if (<u32>(month - 1) > 11 || day === 0 || days >= firstDayOfMonth(months + 1)) return 0;
  store<i64>(moment, days * SECONDS_PER_DAY, MOMENT_SECONDS);
  return days !== <i64>(<i32>days) || (isBefore && year === 0) ? 0 : isBefore ? dayEnd + 5 : dayEnd;
}

/** Adds a time such as `1:2:3.5` or `11:`, of at most `latest` seconds. Gives where it ends, or 0. */
export function scanLooseTime(start: usize, end: usize, latest: i32, moment: usize): usize {
  let at = skipDigits(start, end);
  if (at === start || at - start > 2 || peek(at, end) !== COLON) return 0;
  let seconds = numberBetween(start, at) * 3600;
  let unit = 60;
  for (; unit > 0 && peek(at, end) === COLON; unit /= 60) {
    const last = skipDigits(++at, end);
    if (last - at > 2 || numberBetween(at, last) > 59 || (last === at && last !== end)) return 0;
    seconds += unit * numberBetween(at, last);
    at = last;
  }
  let nanos: u32 = 0;
  if (unit === 0 && peek(at, end) === POINT) {
    const last = skipDigits(++at, end);
    for (let place = 0; place < 9; place++) nanos = nanos * 10 + (at < last ? digitAt(at++) : 0);
    at = last;
  }
  store<u32>(moment, nanos, MOMENT_NANOS);
  store<i64>(moment, load<i64>(moment, MOMENT_SECONDS) + seconds, MOMENT_SECONDS);
  return seconds > latest || (seconds === SECONDS_PER_DAY && nanos > 0) ? 0 : at;
}

/** Such a date, which such a time may follow, and that an offset from UTC. */
export function parseLooseMoment(start: usize, end: usize, moment: usize): bool {
  let at = scanLooseDate(start, end, moment);
  if (at === 0 || at === end) return at !== 0;
  if (byteAt(at) !== SPACE && (byteAt(at) | LOWER_CASE) !== SMALL_T) return false;
  do at++;
  while (peek(at, end) === SPACE);
  at = scanLooseTime(at, end, <i32>SECONDS_PER_DAY, moment);
  if (at === 0 || at === end) return at !== 0;
  const offset = parseOffset(at + <usize>(byteAt(at) === SPACE), end);
  store<i64>(moment, load<i64>(moment, MOMENT_SECONDS) - offset, MOMENT_SECONDS);
  return offset !== NO_OFFSET;
}
