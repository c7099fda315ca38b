import { REPEAT_COPIES, REPEAT_ROW } from "../layout/repeat";

/** Writes whole vectors. */
// @inline
export function countUpFrom(to: usize, first: i64, count: u32): void {
  let numbers = i64x2.add(i64x2.splat(first), i64x2(0, 1));
  for (const end = to + (count << 3); to < end; to += 16, numbers = i64x2.add(numbers, i64x2.splat(2))) {
    v128.store(to, numbers);
  }
}

/**
 * Lists each row as often as `counts` says, beside the number of each copy, and goes on from where it last
 * stopped. Gives how many it listed, which is `room` until the rows run out. Writes whole vectors.
 */
export function listCopies(
  toRefs: usize,
  toOrdinals: usize,
  room: u32,
  progress: usize,
  counts: usize,
  rows: u32,
): u32 {
  let row = load<u32>(progress, REPEAT_ROW);
  let copies = load<i64>(progress, REPEAT_COPIES);
  let listed: u32 = 0;
  for (; row < rows; row++, copies = 0) {
    const left = max<i64>(load<i64>(counts + (row << 3)), 0) - copies;
    const count = <u32>min<i64>(left, room - listed);
    for (let copy: u32 = 0; copy < count; copy += 4)
      v128.store(toRefs + ((listed + copy) << 2), i32x4.splat(row));
    countUpFrom(toOrdinals + (listed << 3), copies, count);
    listed += count;
    copies += count;
    if (<i64>count < left) break;
  }
  store<u32>(progress, row, REPEAT_ROW);
  store<i64>(progress, copies, REPEAT_COPIES);
  return listed;
}

/**
 * Lists `count` cells of a table that is `width` wide, row by row from cell number `first`: the row of each, its
 * column, and a ref to it among slices that are each a column.
 */
export function listCells(
  toRows: usize,
  toColumns: usize,
  toRefs: usize,
  rowBits: u32,
  width: u32,
  first: u32,
  count: u32,
): void {
  let row = first / width;
  let column = first % width;
  for (let at: u32 = 0; at < count << 2; at += 4) {
    store<u32>(toRows + at, row);
    store<u32>(toColumns + at, column);
    store<u32>(toRefs + at, (column << rowBits) | row);
    if (++column < width) continue;
    column = 0;
    row++;
  }
}
