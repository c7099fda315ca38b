import {
  HAS_TIME,
  HAS_ZONE,
  INEXACT,
  MALFORMED,
  MOMENT_FLAGS,
  MOMENT_NANOS,
  MOMENT_SECONDS,
  OUT_OF_RANGE,
  PARSED,
} from "../../layout/text";
import { COLON, COMMA, LOWER_CASE, MINUS, POINT, SMALL_T, SMALL_Z, SPACE } from "../ascii";
import { SECONDS_PER_DAY } from "../calendar";
import { byteAt, digitAt, peek, skipDigits, skipSign, wordAt } from "./characters";
import { numberBetween, scanDate } from "./dates";

// Each parser here needs `MOMENT_SIZE` bytes at `moment` to work in.

export const NANOS_PER_SECOND: u32 = 1_000_000_000;
const AM_WORD: u64 = 0x6d61;
const PM_WORD: u64 = 0x6d70;
const UTC_WORD: u64 = 0x637475;
const GMT_WORD: u64 = 0x746d67;
export const NO_OFFSET: i32 = i32.MIN_VALUE;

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
export function parseOffset(start: usize, end: usize): i32 {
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
