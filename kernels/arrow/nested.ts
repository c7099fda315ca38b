import { CHILD_END, CHILD_FIRST, CHILD_SIZE, NO_CHILD } from "../layout/arrow-import";
import { isValid } from "../lib/bits";

// @inline
function loadOffset(offsets: usize, width: u32, row: u32): i64 {
  const at = offsets + row * width;
  return width === 4 ? <i64>load<i32>(at) : width === 8 ? load<i64>(at) : <i64>load<i16>(at);
}

/**
 * Says whether all the lists lie within `items` rows of their child. Leaves the first row that they use, and the
 * row after the last, as two floats at `range`. Only list views have `sizes`.
 */
export function findListRange(
  range: usize,
  offsets: usize,
  sizes: usize,
  width: u32,
  validity: usize,
  rows: u32,
  items: f64,
): bool {
  let first = <i64>items;
  let end: i64 = 0;
  for (let row: u32 = 0; row < rows; row++) {
    const start = loadOffset(offsets, width, row);
    const count = sizes === 0 ? loadOffset(offsets, width, row + 1) - start : loadOffset(sizes, width, row);
    if (start < 0 || count < 0 || count > <i64>items - start) return false;
    if (count === 0 || !isValid(validity, row)) continue;
    first = min(first, start);
    end = max(end, start + count);
  }
  store<f64>(range, <f64>min(first, end));
  store<f64>(range, <f64>end, 8);
  return true;
}

/**
 * Turns type ids into the numbers of children, in place, and widens each child's range to the rows that are used.
 * Only dense unions have `offsets`. Says whether every id is known, and no offset negative.
 */
export function resolveUnionChoices(
  ids: usize,
  childOfId: usize,
  children: usize,
  validity: usize,
  rows: u32,
  offsets: usize,
): bool {
  for (let row: u32 = 0; row < rows; row++) {
    if (!isValid(validity, row)) continue;
    const index = <u32>load<u8>(childOfId + load<u8>(ids + row));
    const place = offsets === 0 ? row : load<u32>(offsets + (row << 2));
    if (index === NO_CHILD || <i32>place < 0) return false;
    store<u8>(ids + row, index);
    const child = children + index * CHILD_SIZE;
    store<u32>(child, min(load<u32>(child, CHILD_FIRST), place), CHILD_FIRST);
    store<u32>(child, max(load<u32>(child, CHILD_END), place + 1), CHILD_END);
  }
  return true;
}

/**
 * Gives each row from `start` on the number of its run, among `runs` whose ends are at `ends`. Returns how many
 * runs that takes, or 0 if their ends do not ascend or stop short.
 */
export function expandRunEnds(to: usize, ends: usize, width: u32, runs: u32, start: f64, rows: u32): u32 {
  let row: u32 = 0;
  for (let run: u32 = 0; run < runs; run++) {
    const end = loadOffset(ends, width, run);
    if (end <= <i64>start + row) return 0;
    for (const last = <u32>min(end - <i64>start, <i64>rows); row < last; row++)
      store<u32>(to + (row << 2), run);
    if (row === rows) return run + 1;
  }
  return 0;
}
