// The further spellings of dates and times that a cast takes, as DuckDB's does. In a file they would be too often text.

import { MOMENT_NANOS, MOMENT_SECONDS } from "../../layout/text";
import { BACKSLASH, COLON, LOWER_CASE, MINUS, POINT, SLASH, SMALL_T, SPACE } from "../ascii";
import { firstDayOfMonth, SECONDS_PER_DAY } from "../calendar";
import { byteAt, digitAt, peek, skipDigits, wordAt } from "./characters";
import { numberBetween } from "./dates";
import { NO_OFFSET, parseOffset } from "./moments";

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
