// Pairs each of some rows, the probes, with the rows of a table that are in its range and pass its bound.
// A value is named by its address, with its length in the upper half, and a null by 0.

import { BYTES, WIDTH_MASK } from "../layout/batch";
import { PROBES_COUNT, PROBES_END, PROBES_ITEMS, PROBES_START, RANGES_LINKS } from "../layout/operators";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { compareBytes, isValid } from "../lib/bytes";
import { compareFixed } from "../lib/key-order";

@unmanaged
class Ranges {
  starts: usize;
  ends: usize;
  /** For each probe, the value that bounds its matches, and a byte that says whether it has one. */
  bounds: usize;
  marks: usize;
  storage: u32;
  /** 1 if a match is above its bound, -1 if it is below, and 0 if there are no bounds. */
  sign: i32;
  /** 1 if it may not equal that. */
  margin: i32;
  onlyLast: bool;
}

// @inline
function valueIn(batch: usize, column: u32, row: u32, storage: u32): u64 {
  if (!isValid(validityOf(batch, column), row)) return 0;
  const values = valuesOf(batch, column);
  if (storage !== BYTES) return <u64>(values + row * (storage & WIDTH_MASK));
  const offset = offsetsOf(batch, column) + (row << 2);
  return <u64>(values + load<u32>(offset)) | ((<u64>lengthAt(offset)) << 32);
}

/** Positive if `a` passes more bounds than `b`, which is not null. */
// @inline
function compare(ranges: Ranges, a: u64, b: u64): i32 {
  if (a === 0) return -1;
  if (ranges.storage !== BYTES) return ranges.sign * compareFixed(ranges.storage, <usize>a, <usize>b);
  return ranges.sign * compareBytes(<usize>a, <u32>(a >> 32), <usize>b, <u32>(b >> 32));
}

// @inline
function boundOf(ranges: Ranges, probe: u32): u64 {
  return load<u64>(ranges.bounds + (probe << 3));
}

// @inline
function isSettled(ranges: Ranges, probe: u32): bool {
  return ranges.onlyLast && load<u8>(ranges.marks + probe) !== 0;
}

export function setUpRanges(
  state: usize,
  bounds: usize,
  marks: usize,
  storage: u32,
  sign: i32,
  isStrict: bool,
  onlyLast: bool,
): void {
  const ranges = changetype<Ranges>(state);
  ranges.bounds = bounds;
  ranges.marks = marks;
  ranges.storage = storage;
  ranges.sign = sign;
  ranges.margin = <i32>isStrict;
  ranges.onlyLast = onlyLast;
}

/** Makes the probes of `count` rows of a batch, from `first` on, and lists those whose bound is not null. */
export function startProbes(
  state: usize,
  to: usize,
  batch: usize,
  first: u32,
  count: u32,
  startColumn: u32,
  endColumn: u32,
  boundColumn: u32,
): void {
  const ranges = changetype<Ranges>(state);
  ranges.starts = valuesOf(batch, startColumn) + (first << 3);
  ranges.ends = valuesOf(batch, endColumn) + (first << 3);
  let listed: u32 = 0;
  for (let probe: u32 = 0; probe < count; probe++) {
    const bound: u64 = ranges.sign === 0 ? 1 : valueIn(batch, boundColumn, first + probe, ranges.storage);
    store<u64>(ranges.bounds + (probe << 3), bound);
    store<u8>(ranges.marks + probe, 0);
    store<u32>(to + (listed << 2), probe, PROBES_ITEMS);
    listed += <u32>(bound !== 0);
  }
  store<u32>(to, listed, PROBES_COUNT);
}

/**
 * Lists the probes that may have a match in a block of rows, and says whether there are any. The one with the loosest
 * bound is put first, so that one comparison rules out most blocks. `to` may be `from`.
 *
 * @param summaries a page whose row `entry` has the block's extreme value, or 0
 */
export function chooseProbes(
  state: usize,
  to: usize,
  from: usize,
  blockStart: f64,
  blockEnd: f64,
  summaries: usize,
  entry: u32,
): bool {
  const ranges = changetype<Ranges>(state);
  const extreme: u64 = summaries === 0 ? 0 : valueIn(summaries, 0, entry, ranges.storage);
  if (
    summaries !== 0 &&
    compare(ranges, extreme, boundOf(ranges, load<u32>(from, PROBES_ITEMS))) < ranges.margin
  )
    return false;
  let least = i64.MAX_VALUE;
  let most: i64 = 0;
  let listed: u32 = 0;
  let loosest = to;
  for (const last = from + (load<u32>(from, PROBES_COUNT) << 2); from < last; from += 4) {
    const probe = load<u32>(from, PROBES_ITEMS);
    const start = max(load<i64>(ranges.starts + (probe << 3)), <i64>blockStart);
    const end = min(load<i64>(ranges.ends + (probe << 3)), <i64>blockEnd);
    if (start >= end || isSettled(ranges, probe)) continue;
    const bound = boundOf(ranges, probe);
    if (extreme !== 0 && compare(ranges, extreme, bound) < ranges.margin) continue;
    const place = to + (listed++ << 2);
    store<u32>(place, probe, PROBES_ITEMS);
    if (ranges.sign !== 0 && compare(ranges, bound, boundOf(ranges, load<u32>(loosest, PROBES_ITEMS))) < 0)
      loosest = place;
    least = min(least, start);
    most = max(most, end);
  }
  const first = load<u32>(to, PROBES_ITEMS);
  store<u32>(to, load<u32>(loosest, PROBES_ITEMS), PROBES_ITEMS);
  store<u32>(loosest, first, PROBES_ITEMS);
  store<u32>(to, listed, PROBES_COUNT);
  store<f64>(to, <f64>least, PROBES_START);
  store<f64>(to, <f64>most, PROBES_END);
  return listed > 0;
}

/** Links each of `count` rows to the nearest before it that passes more bounds, or to -1. */
function linkRows(ranges: Ranges, page: usize, column: u32, first: u32, count: i32): void {
  const links = changetype<usize>(ranges) + RANGES_LINKS;
  for (let row = 0; row < count; row++) {
    const value = valueIn(page, column, first + row, ranges.storage);
    let link = row - 1;
    while (
      value !== 0 &&
      link >= 0 &&
      compare(ranges, valueIn(page, column, first + link, ranges.storage), value) <= 0
    )
      link = load<i32>(links + (link << 2));
    store<i32>(links + (row << 2), link);
  }
}

/**
 * Adds the pairs with `count` rows of a page to the `listed` ones, each probe's last row first, and gives their number
 * then. It stops once that is above `most`. The range of a probe that it has done with ends before those rows.
 *
 * @param first the place of the first of those rows in the page, and `firstRow` its number in the table
 * @param areMatches no condition is left to try on the pairs
 */
export function listRangePairs(
  state: usize,
  probes: usize,
  page: usize,
  column: u32,
  first: u32,
  firstRow: f64,
  count: u32,
  toProbes: usize,
  toRows: usize,
  listed: u32,
  most: u32,
  areMatches: bool,
): u32 {
  const ranges = changetype<Ranges>(state);
  const base = <i64>firstRow;
  if (ranges.sign !== 0) linkRows(ranges, page, column, first, count);
  for (let index: u32 = 0; index < load<u32>(probes, PROBES_COUNT) && listed <= most; index++) {
    const probe = load<u32>(probes + (index << 2), PROBES_ITEMS);
    const start = max<i64>(load<i64>(ranges.starts + (probe << 3)) - base, 0);
    const end = load<i64>(ranges.ends + (probe << 3));
    let row = min<i64>(end - base, count) - 1;
    while (row >= start && !isSettled(ranges, probe)) {
      if (
        ranges.sign !== 0 &&
        compare(ranges, valueIn(page, column, first + <u32>row, ranges.storage), boundOf(ranges, probe)) <
          ranges.margin
      ) {
        row = load<i32>(state + ((<u32>row) << 2), RANGES_LINKS);
        continue;
      }
      store<u32>(toProbes + (listed << 2), probe);
      store<i64>(toRows + (listed++ << 3), base + row--);
      if (areMatches) store<u8>(ranges.marks + probe, 1);
    }
    store<i64>(ranges.ends + (probe << 3), min(end, base));
  }
  return listed;
}

/** Writes the places in a page of the first of `count` rows, as long as they are there, and says how many are. */
export function placeInPage(toRefs: usize, rows: usize, count: u32, firstRow: f64, pageRows: u32): u32 {
  for (let index: u32 = 0; index < count; index++) {
    const place = load<u64>(rows + (index << 3)) - <u64>firstRow;
    if (place >= <u64>pageRows) return index;
    store<u32>(toRefs + (index << 2), <u32>place);
  }
  return count;
}

/** Adds to the `kept` pairs those that are `places` after the pair `first`, and marks their probes. */
export function keepRangePairs(
  state: usize,
  probes: usize,
  rows: usize,
  kept: u32,
  first: u32,
  places: usize,
  count: u32,
): u32 {
  const ranges = changetype<Ranges>(state);
  for (const last = places + (count << 2); places < last; places += 4) {
    const pair = first + load<u32>(places);
    const probe = load<u32>(probes + (pair << 2));
    if (isSettled(ranges, probe)) continue;
    store<u8>(ranges.marks + probe, 1);
    store<u32>(probes + (kept << 2), probe);
    store<i64>(rows + (kept++ << 3), load<i64>(rows + (pair << 3)));
  }
  return kept;
}

export function listProbesByMark(to: usize, marks: usize, count: u32, mark: bool): u32 {
  let listed: u32 = 0;
  for (let probe: u32 = 0; probe < count; probe++) {
    store<u32>(to + (listed << 2), probe);
    listed += <u32>(load<u8>(marks + probe) === <u8>mark);
  }
  return listed;
}
