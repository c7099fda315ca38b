import { COMPACT, DAY_FIRST, FAR_YEARS, MOMENT_SECONDS, MONTH_FIRST, SHORT_YEARS } from "../../layout/text";
import { COMMA, LOWER_CASE, MINUS, POINT, SLASH, SMALL_A, SPACE } from "../ascii";
import { DAYS_PER_ERA, DAYS_TO_1970, SECONDS_PER_DAY } from "../calendar";
import { byteAt, digitAt, peek, skipDigits, skipSign, wordAt } from "./characters";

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

export function numberBetween(at: usize, end: usize): i32 {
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
