// Casts from text. See layout/vectors.ts.
import {
  KIND_BOOL,
  KIND_DATE,
  KIND_DURATION,
  KIND_FLOAT,
  KIND_INT,
  KIND_TIME,
  KIND_TIMESTAMP,
} from "../layout/nested";
import {
  FAR_YEARS,
  MALFORMED,
  MOMENT_NANOS,
  MOMENT_SECONDS,
  MOMENT_SIZE,
  OUT_OF_RANGE,
  PARSED,
  UNDECIDED,
} from "../layout/text";
import { FAULT_MALFORMED, FAULT_OVERFLOW } from "../layout/vectors";
import { CLOSE_BRACE, MINUS, OPEN_BRACE, RETURN, SPACE, TAB } from "../lib/ascii";
import { floorDivide, SECONDS_PER_DAY } from "../lib/calendar";
import { byteAt, peek } from "../lib/text/characters";
import { scanDate } from "../lib/text/dates";
import { parseDuration } from "../lib/text/durations";
import { powerOfTen } from "../lib/text/floats";
import { hexAt, UUID_BYTES } from "../lib/text/hex";
import { parseLooseMoment, scanLooseDate, scanLooseTime } from "../lib/text/loose-moments";
import { NANOS_PER_SECOND, parseMoment, parseTime, storeTicks } from "../lib/text/moments";
import { isValidRow } from "../lib/vectors/bools";
import { readAnyFloat, readBool, readExact, withoutUnderscores } from "../lib/vectors/parse-numbers";
import { heapRoom, keepOnHeap, markFault, spanLength, spanStart } from "../lib/vectors/state";

// @inline
function isBlank(at: usize): bool {
  return byteAt(at) === SPACE || byteAt(at) - TAB <= RETURN - TAB;
}

/** The date as it is written, whatever time and offset follow it. */
function readDate(start: usize, end: usize, moment: usize, to: usize): u32 {
  if (scanDate(start, end, FAR_YEARS, moment) !== end) {
    if (parseMoment(start, end, FAR_YEARS, moment)) scanDate(start, end, FAR_YEARS, moment);
    else if (parseLooseMoment(start, end, moment)) scanLooseDate(start, end, moment);
    else return MALFORMED;
  }
  store<i64>(to, load<i64>(moment, MOMENT_SECONDS) / SECONDS_PER_DAY);
  return PARSED;
}

// @inline
function readMoment(start: usize, end: usize, moment: usize): bool {
  return parseMoment(start, end, FAR_YEARS, moment) || parseLooseMoment(start, end, moment);
}

/** As in DuckDB, what is beyond microseconds is cut off, and then seconds and milliseconds are rounded. */
function readTimestamp(start: usize, end: usize, places: u32, moment: usize, to: usize): u32 {
  if (!readMoment(start, end, moment)) return MALFORMED;
  const tick = <u32>powerOfTen(9 - places);
  const seconds = load<i64>(moment, MOMENT_SECONDS);
  let nanos = load<u32>(moment, MOMENT_NANOS);
  if (places < 6) nanos += tick / 2 - (seconds < 0 ? 1000 : 0);
  nanos -= nanos % tick;
  store<i64>(moment, seconds + <i64>(nanos / NANOS_PER_SECOND), MOMENT_SECONDS);
  store<u32>(moment, nanos % NANOS_PER_SECOND, MOMENT_NANOS);
  return storeTicks(moment, <u32>powerOfTen(places), to);
}

/** Alone, or as the time of a timestamp. Further digits are cut off. */
function readTime(start: usize, end: usize, places: u32, moment: usize, to: usize): u32 {
  const isAlone = parseTime(start, end, NANOS_PER_SECOND, moment, to) === PARSED;
  if (!isAlone && !readMoment(start, end, moment)) {
    store<i64>(moment, 0, MOMENT_SECONDS);
    if (scanLooseTime(start, end, <i32>SECONDS_PER_DAY - 1, moment) !== end) return MALFORMED;
  }
  const seconds = load<i64>(moment, MOMENT_SECONDS);
  const ofDay = seconds - floorDivide(seconds, SECONDS_PER_DAY) * SECONDS_PER_DAY;
  const fraction = load<u32>(moment, MOMENT_NANOS) / <u32>powerOfTen(9 - places);
  store<i64>(to, ofDay * <i64>powerOfTen(places) + <i64>fraction);
  return PARSED;
}

function readValue(
  start: usize,
  end: usize,
  kind: u32,
  detail: u32,
  work: usize,
  to: usize,
  width: u32,
): u32 {
  if (start === end) return MALFORMED;
  if (kind === KIND_FLOAT) return readAnyFloat(start, end, detail === 32, to);
  if (kind === KIND_BOOL) return readBool(start, end, to);
  if (kind === KIND_DATE) return readDate(start, end, work, to);
  if (kind === KIND_TIMESTAMP) return readTimestamp(start, end, detail, work, to);
  if (kind === KIND_TIME) return readTime(start, end, detail, work, to);
  if (kind === KIND_DURATION) return parseDuration(start, end, detail, to);
  return readExact(start, end, detail, kind === KIND_INT, to, width);
}

/**
 * `kind` and `detail` are a type's, as in layout/nested.ts; a float's detail is its bits. Marks the floats that
 * it leaves to the caller in the bools at `undecided`, and says whether there are any. Writes a word past the end.
 */
export function parseSpans(
  state: usize,
  to: usize,
  width: u32,
  spans: usize,
  validity: usize,
  kind: u32,
  detail: u32,
  undecided: usize,
  rows: u32,
): bool {
  let anyUndecided = false;
  memory.fill(undecided, 0, rows);
  for (let row: u32 = 0; row < rows; row++, to += width) {
    if (kind === KIND_BOOL) store<u8>(to, 0);
    if (!isValidRow(validity, row)) continue;
    let start = spanStart(spans, row);
    let end = start + spanLength(spans, row);
    while (start < end && isBlank(start)) start++;
    while (start < end && isBlank(end - 1)) end--;
    const work = heapRoom(state, MOMENT_SIZE);
    if (work === 0) return false;
    let status = readValue(start, end, kind, detail, work, to, width);
    if (status === MALFORMED && kind < <u32>KIND_DATE) {
      if (heapRoom(state, end - start) === 0) return false;
      status = readValue(work, withoutUnderscores(start, end, work), kind, detail, 0, to, width);
    }
    if (status === MALFORMED) markFault(state, row, FAULT_MALFORMED);
    else if (status === OUT_OF_RANGE) markFault(state, row, FAULT_OVERFLOW);
    // It must pass a check of bounds, which would hide the reason.
    if (status === MALFORMED && width > 1) memory.fill(to, 0, width);
    if (status !== UNDECIDED) continue;
    store<u8>(undecided + row, 1);
    anyUndecided = true;
  }
  return anyUndecided;
}

/** 32 hexadecimal digits, perhaps in braces, with hyphens between any of their pairs. */
export function parseUuidSpans(state: usize, to: usize, spans: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    const bytes = heapRoom(state, UUID_BYTES);
    if (bytes === 0) return;
    let at = spanStart(spans, row);
    let end = at + spanLength(spans, row);
    if (peek(at, end) === OPEN_BRACE && byteAt(end - 1) === CLOSE_BRACE) {
      at++;
      end--;
    }
    let faults = 0;
    for (let index: u32 = 0; index < UUID_BYTES; index++, at += 2) {
      if (index > 0 && peek(at, end) === MINUS) at++;
      const byte = at + 2 <= end ? hexAt(at, 2) : -1;
      store<u8>(bytes + index, byte);
      faults |= byte;
    }
    if (faults < 0 || at !== end) markFault(state, row, FAULT_MALFORMED);
    keepOnHeap(state, to, row, bytes + UUID_BYTES);
  }
}

/** For a fault that the caller has found. */
export function markOverflow(state: usize, row: u32): void {
  markFault(state, row, FAULT_OVERFLOW);
}
