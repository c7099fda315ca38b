import { CAPITAL_T, COLON, MINUS, POINT, SPACE, ZERO } from "../ascii";
import { civilDate, dayIn, floorDivide, monthIn, SECONDS_PER_DAY, yearIn } from "../calendar";
import { printByte, printWord } from "./characters";
import { printPadded, printSign, printSigned, printTwoDigits, printUnsigned } from "./integers";

/** A year after 9999 has no plus sign, which DuckDB would refuse. */
// @inline
function printYear(to: usize, year: i64): usize {
  const start = printSign(to, year < 0);
  const size = <u64>abs(year);
  if (size > 9999) return printUnsigned(start, size);
  return printTwoDigits(printTwoDigits(start, <u32>size / 100), <u32>size % 100);
}

// @inline
function printDayOf(to: usize, year: i64, date: i64): usize {
  const end = printTwoDigits(printByte(printYear(to, year), MINUS), monthIn(date));
  return printTwoDigits(printByte(end, MINUS), dayIn(date));
}

export function printDate(to: usize, daysSince1970: i64): usize {
  const date = civilDate(daysSince1970);
  return printDayOf(to, yearIn(date), date);
}

/** As SQL has it, where the year 0 is 1 BC. */
export function printSqlDate(to: usize, daysSince1970: i64): usize {
  const date = civilDate(daysSince1970);
  const year = yearIn(date);
  const end = printDayOf(to, year > 0 ? year : 1 - year, date);
  return year > 0 ? end : printWord(end, " (BC)");
}

// @inline
export function ticksPerSecond(places: u32): i64 {
  return places === 6 ? 1_000_000 : places === 9 ? 1_000_000_000 : places === 3 ? 1000 : 1;
}

/** As `13:45:00.250`, with `places` digits after the second. A duration may have a sign and more hours. */
export function printClock(to: usize, ticks: i64, places: u32): usize {
  const size = <u64>abs(ticks);
  const seconds = size / <u64>ticksPerSecond(places);
  const hours = seconds / 3600;
  const rest = <u32>(seconds - hours * 3600);
  let end = printSign(to, ticks < 0);
  end = hours < 100 ? printTwoDigits(end, <u32>hours) : printUnsigned(end, hours);
  end = printTwoDigits(printByte(end, COLON), rest / 60);
  end = printTwoDigits(printByte(end, COLON), rest % 60);
  if (places === 0) return end;
  const fraction = <u32>(size - seconds * <u64>ticksPerSecond(places));
  return printByte(printPadded(printByte(end, POINT), fraction / 10, places - 1), ZERO + (fraction % 10));
}

export function printTimestamp(to: usize, ticks: i64, places: u32): usize {
  const ticksPerDay = SECONDS_PER_DAY * ticksPerSecond(places);
  const days = floorDivide(ticks, ticksPerDay);
  return printClock(printByte(printDate(to, days), CAPITAL_T), ticks - days * ticksPerDay, places);
}

/** As `14 months 3 days 04:05:06.789`, with the parts that Arrow's interval of that many bytes has. */
export function printInterval(to: usize, from: usize, bytes: u32): usize {
  let end = printSigned(to, load<i32>(from));
  if (bytes === 8) return printClock(printWord(end, " days "), load<i32>(from, 4), 3);
  end = printWord(end, " months");
  if (bytes === 4) return end;
  end = printWord(printSigned(printByte(end, SPACE), load<i32>(from, 4)), " days ");
  return printClock(end, load<i64>(from, 8), 9);
}
