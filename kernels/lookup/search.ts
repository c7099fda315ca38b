// Searches and fetches the rows of a table that is seen a page at a time.

import { BYTES, I32, I64, WIDTH_MASK } from "../layout/batch";
import { SEARCH_DESCENDING, SEARCH_NULLS_FIRST, SEARCH_PASSES_EQUAL } from "../layout/operators";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { compareBytes, isValid } from "../lib/bytes";
import { compareFixed } from "../lib/key-order";

// Many binary searches at once, in a column that is seen a page at a time. Each has a range of rows that is
// left, from its low up to its high, and has found its row once those meet.

/** Brings row numbers within a table of `rows`. */
export function clampRows(to: usize, from: usize, count: u32, rows: f64): void {
  const most = <i64>rows;
  for (let at: u32 = 0; at < count << 3; at += 8)
    store<i64>(to + at, min(max<i64>(load<i64>(from + at), 0), most));
}

/** `target` is 0 for a null. */
// @inline
function isBefore(
  validity: usize,
  offsets: usize,
  values: usize,
  row: u32,
  target: usize,
  length: u32,
  how: u32,
  storage: u32,
): bool {
  const isPresent = isValid(validity, row);
  let order = <i32>(target !== 0) - <i32>isPresent;
  if (isPresent && target !== 0) {
    const offset = offsets + (row << 2);
    if (storage === BYTES) order = compareBytes(values + load<u32>(offset), lengthAt(offset), target, length);
    else order = compareFixed(storage, values + row * (storage & WIDTH_MASK), target);
    if (how & SEARCH_DESCENDING) order = -order;
  } else if (how & SEARCH_NULLS_FIRST) {
    order = -order;
  }
  return order < <i32>((how & SEARCH_PASSES_EQUAL) !== 0);
}

// @inline
function narrow(
  lows: usize,
  highs: usize,
  first: u32,
  count: u32,
  targets: usize,
  targetColumn: u32,
  targetStart: u32,
  page: usize,
  column: u32,
  firstRow: i64,
  rows: u32,
  how: u32,
  storage: u32,
): void {
  const validity = validityOf(page, column);
  const offsets = offsetsOf(page, column);
  const values = valuesOf(page, column);
  const targetValidity = validityOf(targets, targetColumn);
  const targetOffsets = offsetsOf(targets, targetColumn);
  const targetValues = valuesOf(targets, targetColumn);
  let found: u32 = 0;
  for (let index = first; index < count; index++) {
    const low = max<i64>(load<i64>(lows + (index << 3)) - firstRow, 0);
    const high = min<i64>(load<i64>(highs + (index << 3)) - firstRow, rows);
    if (low >= high) continue;
    const own = targetStart + index;
    const offset = targetOffsets + (own << 2);
    const at = storage === BYTES ? load<u32>(offset) : own * (storage & WIDTH_MASK);
    const target = isValid(targetValidity, own) ? targetValues + at : 0;
    const length = storage === BYTES ? lengthAt(offset) : 0;
    // The answer is mostly near the last one, so the steps from there double until they pass the middle.
    let start = <u32>low;
    let end = <u32>high;
    let row = min(max(found, start), end - 1);
    for (let step: u32 = 0; start < end; step = 2 * step + 1) {
      if (isBefore(validity, offsets, values, row, target, length, how, storage)) {
        start = row + 1;
        row = start + min(step, (end - start) >> 1);
      } else {
        end = row;
        row = end - 1 - min(step, (end - start) >> 1);
      }
    }
    found = start;
    if (found > <u32>low) store<i64>(lows + (index << 3), firstRow + <i64>found);
    if (found < <u32>high) store<i64>(highs + (index << 3), firstRow + <i64>found);
  }
}

/** Narrows the searches from `first` on by the rows of one page. Their targets are rows of a batch. */
export function narrowSearches(
  lows: usize,
  highs: usize,
  first: u32,
  count: u32,
  targets: usize,
  targetColumn: u32,
  start: u32,
  page: usize,
  column: u32,
  firstRow: f64,
  rows: u32,
  how: u32,
  storage: u32,
): void {
  const from = <i64>firstRow;
  // The usual storages each get a loop of their own.
  if (storage === I64)
    narrow(lows, highs, first, count, targets, targetColumn, start, page, column, from, rows, how, I64);
  else if (storage === I32)
    narrow(lows, highs, first, count, targets, targetColumn, start, page, column, from, rows, how, I32);
  else
    narrow(lows, highs, first, count, targets, targetColumn, start, page, column, from, rows, how, storage);
}

/** The first search from `first` on that has not found its row, or `count`. */
export function nextOpenSearch(lows: usize, highs: usize, first: u32, count: u32): u32 {
  while (first < count && load<i64>(lows + (first << 3)) >= load<i64>(highs + (first << 3))) first++;
  return first;
}

// @inline
function markWords<T>(marks: usize, values: usize, count: u32): void {
  for (let row: u32 = 1; row < count; row++, values += sizeof<T>())
    store<u8>(marks + row, load<u8>(marks + row) | <u8>(load<T>(values) !== load<T>(values + sizeof<T>())));
}

/** Sets the byte of each of `count` rows from `start` on that differs in a column from the row before it. */
export function markChanges(
  marks: usize,
  batch: usize,
  column: u32,
  start: u32,
  count: u32,
  storage: u32,
): void {
  const validity = validityOf(batch, column);
  const width = storage & WIDTH_MASK;
  const values = valuesOf(batch, column) + start * width;
  if (validity === 0 && storage === I64) markWords<u64>(marks, values, count);
  else if (validity === 0 && storage === I32) markWords<u32>(marks, values, count);
  else {
    for (
      let row: u32 = 1, offset = offsetsOf(batch, column) + (start << 2);
      row < count;
      row++, offset += 4
    ) {
      const order =
        storage === BYTES
          ? compareBytes(
              values + load<u32>(offset),
              lengthAt(offset),
              values + load<u32>(offset, 4),
              lengthAt(offset + 4),
            )
          : compareFixed(storage, values + (row - 1) * width, values + row * width);
      if (order !== 0 || isValid(validity, start + row - 1) !== isValid(validity, start + row))
        store<u8>(marks + row, 1);
    }
  }
}

/**
 * Gives each of `count` neighbouring rows the start and the end of its run. `marks` has a byte for each row, which
 * is set where a run begins. The first run and the last may reach beyond these rows.
 */
export function spreadRuns(
  starts: usize,
  ends: usize,
  marks: usize,
  count: u32,
  firstRow: f64,
  firstStart: f64,
  lastEnd: f64,
): void {
  const first = <i64>firstRow;
  let start = <i64>firstStart;
  let end = <i64>lastEnd;
  store<u8>(marks, 0);
  for (let row: u32 = 0; row < count; row++) {
    const back = count - 1 - row;
    start = select<i64>(first + <i64>row, start, load<u8>(marks + row));
    store<i64>(starts + (row << 3), start);
    store<i64>(ends + (back << 3), end);
    end = select<i64>(first + <i64>back, end, load<u8>(marks + back));
  }
}

// Fetches rows of a table by their numbers, a page at a time. `places` has a ref for each number, to where its row
// has been copied. That is 0 until then, and for good if the table has no such row.

/** The first number from `first` on whose row is yet to be copied, or `count`. */
export function nextUnfetched(numbers: usize, places: usize, first: u32, count: u32, tableRows: f64): u32 {
  const rows = <u64>tableRows;
  while (
    first < count &&
    (load<u32>(places + (first << 2)) !== 0 || load<u64>(numbers + (first << 3)) >= rows)
  )
    first++;
  return first;
}

/** Lists the rows that are wanted of one page, and gives them the places from `place` on. Says how many those are. */
export function listRowsOfPage(
  toRefs: usize,
  numbers: usize,
  places: usize,
  first: u32,
  count: u32,
  firstRow: f64,
  rows: u32,
  place: u32,
): u32 {
  const from = <u64>firstRow;
  let listed: u32 = 0;
  let last = u64.MAX_VALUE;
  for (let index = first; index < count; index++) {
    const row = load<u64>(numbers + (index << 3)) - from;
    if (row >= <u64>rows || load<u32>(places + (index << 2)) !== 0) continue;
    store<u32>(toRefs + (listed << 2), <u32>row);
    listed += <u32>(row !== last);
    last = row;
    store<u32>(places + (index << 2), place + listed - 1);
  }
  return listed;
}
