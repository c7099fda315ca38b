import { Counting, Writing } from "../lib/arrow/pass";
import { shredColumn } from "../lib/arrow/shred";

/** Turns bytes of 0 or 1 into bits. Writes whole pairs of bytes. */
export function packBools(to: usize, bools: usize, count: u32): void {
  for (let row: u32 = 0; row < count; row += 16) {
    store<u16>(to + (row >> 3), i8x16.bitmask(i8x16.shl(v128.load(bools + row), 7)));
  }
}

export function widenInt64sTo128(to: usize, from: usize, count: u32): void {
  for (const end = from + (count << 3); from < end; from += 8, to += 16) {
    const value = load<i64>(from);
    store<i64>(to, value);
    store<i64>(to, value >> 63, 8);
  }
}

/** Counts the rows, nulls and bytes of each array that a column of bytes becomes. The counts start at 0. */
export function measureShredded(tree: usize, arrays: usize, batch: usize, column: u32, rows: u32): void {
  shredColumn<Counting>(tree, arrays - tree, batch, column, rows);
}

/** Fills the buffers that were measured. They and the counts start at 0. */
export function writeShredded(tree: usize, arrays: usize, batch: usize, column: u32, rows: u32): void {
  shredColumn<Writing>(tree, arrays - tree, batch, column, rows);
}
