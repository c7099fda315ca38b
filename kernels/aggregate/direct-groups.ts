// Keys that span few values need no hashing or comparing. Each is a digit of the number of the row's cell,
// in a table that has a cell for every combination.
import { claimGroup, item, MISSES_PER_WORD, missesAmong, setItem } from "../lib/aggregate/group-table";
import { validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";
import { evenLanes, loadNarrow, oddLanes } from "../lib/lanes";
import { batchOf, rowsOf, startOf } from "../lib/refs";

/** The low 32 bits of four values of up to 8 bytes. */
// @inline
function loadLow(at: usize, width: u32): v128 {
  return width === 8 ? evenLanes(v128.load(at), v128.load(at, 16)) : loadNarrow(at, width);
}

// @inline
function measure(to: usize, at: usize, rows: i32, width: u32): bool {
  let least = i32x4.splat(i32.MAX_VALUE);
  let greatest = i32x4.splat(i32.MIN_VALUE);
  let wide = i32x4.splat(0);
  for (let left = rows; left > 0; left -= 4, at += width << 2) {
    let low = loadLow(at, width);
    let high = i32x4.splat(0);
    if (width === 8) high = v128.xor(oddLanes(v128.load(at), v128.load(at, 16)), i32x4.shr_s(low, 31));
    if (left < 4) {
      const isRow = i32x4.lt_s(i32x4(0, 1, 2, 3), i32x4.splat(left));
      low = v128.bitselect(low, i32x4.shuffle(low, low, 0, 0, 0, 0), isRow);
      high = v128.and(high, isRow);
    }
    least = i32x4.min_s(least, low);
    greatest = i32x4.max_s(greatest, low);
    wide = v128.or(wide, high);
  }
  least = i32x4.min_s(least, i32x4.shuffle(least, least, 2, 3, 0, 1));
  least = i32x4.min_s(least, i32x4.shuffle(least, least, 1, 0, 3, 2));
  greatest = i32x4.max_s(greatest, i32x4.shuffle(greatest, greatest, 2, 3, 0, 1));
  greatest = i32x4.max_s(greatest, i32x4.shuffle(greatest, greatest, 1, 0, 3, 2));
  v128.store32_lane(to, least, 0);
  v128.store32_lane(to + 4, greatest, 0);
  return !v128.any_true(wide);
}

/** Writes a column's least and greatest value, each in 32 bits with a sign. False if they do not fit those. */
export function measureKey(to: usize, slice: usize, column: u32, width: u32): bool {
  const values = valuesOf(batchOf(slice), column) + startOf(slice) * width;
  if (width === 1) return measure(to, values, rowsOf(slice), 1);
  return width === 8 ? measure(to, values, rowsOf(slice), 8) : measure(to, values, rowsOf(slice), width);
}

// @inline
function addDigits(cell: usize, end: usize, at: usize, width: u32, least: i32, span: u32): void {
  const leasts = i32x4.splat(least);
  const spans = i32x4.splat(span);
  for (; cell < end; cell += 16, at += width << 2)
    v128.store(cell, i32x4.add(i32x4.mul(v128.load(cell), spans), i32x4.sub(loadLow(at, width), leasts)));
}

/** Appends a column to each row's cell number, and then a binary digit for its nulls, if asked. */
export function addKeyDigits(
  cells: usize,
  slice: usize,
  column: u32,
  width: u32,
  least: i32,
  span: u32,
  hasNulls: bool,
): void {
  const end = cells + (rowsOf(slice) << 2);
  const values = valuesOf(batchOf(slice), column) + startOf(slice) * width;
  if (width === 1) addDigits(cells, end, values, 1, least, span);
  else if (width === 8) addDigits(cells, end, values, 8, least, span);
  else addDigits(cells, end, values, width, least, span);
  const validity = validityOf(batchOf(slice), column);
  for (let bit = startOf(slice); hasNulls && cells < end; cells += 4, bit++)
    store<u32>(cells, (load<u32>(cells) << 1) | <u32>isValid(validity, bit));
}

/**
 * Numbers each row's group, lists the rows that begin one, and gives the new number of groups.
 * A cell of the table holds its group's number plus one.
 */
export function lookUpCells(
  table: usize,
  cells: usize,
  groups: usize,
  rows: u32,
  count: u32,
  newRows: usize,
): u32 {
  // With no branch between them, these loads overlap.
  for (let row: u32 = 0; row < rows; row++) setItem(groups, row, item(table, item(cells, row)) - 1);
  const first = count;
  for (let some: u32 = 0; some < rows; some += MISSES_PER_WORD) {
    for (let misses = missesAmong(groups, some, rows); misses !== 0; misses &= misses - 1) {
      const row = some + ctz(misses);
      setItem(newRows, count - first, row);
      count = claimGroup(table + (item(cells, row) << 2), groups, row, count);
    }
  }
  return count;
}
