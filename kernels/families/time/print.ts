// Timestamps as text, by a format of layout.ts.

import { DAY_OF_YEAR, ISO_WEEK_OF_YEAR, PERIOD_ISO_YEAR } from "../../layout/calendar";
import { COLON, MINUS, PLUS } from "../../lib/ascii";
import {
  civilDate,
  dayIn,
  daysSinceMonday,
  floorDivide,
  monthIn,
  SECONDS_PER_DAY,
  yearIn,
} from "../../lib/calendar";
import { printByte, printWord } from "../../lib/format/characters";
import { printPadded, printSigned, printTwoDigits } from "../../lib/format/integers";
import { byteAt } from "../../lib/text/characters";
import { numberOfDay } from "../../lib/vectors/periods";
import { heapRoom, keepOnHeap } from "../../lib/vectors/state";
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
} from "./layout";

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
