import { getBit } from "../lib/bits";

// A page stores only the values that are not null. Its `levels` are a bitmap of the rows that have one,
// and `first` is the row of the page that a call begins at.

/** What one load gives, wherever in a byte it starts. */
const WORD_BITS: u32 = 56;

// @inline
function lowBits(count: u32): u64 {
  return ((<u64>1) << (<u64>min(count, WORD_BITS))) - 1;
}

// @inline
function wordAt(bits: usize, first: u32): u64 {
  return load<u64>(bits + (first >> 3)) >> <u64>(first & 7);
}

/** Packs 32-bit levels of 0 or 1 into a bitmap. */
export function packLevels(to: usize, from: usize, count: u32): void {
  for (let done: u32 = 0; done < count; done += 8) {
    const at = from + (done << 2);
    const levels = i16x8.narrow_i32x4_u(v128.load(at), v128.load(at, 16));
    store<u8>(to + (done >> 3), i16x8.bitmask(i16x8.shl(levels, 15)));
  }
}

export function countLevels(levels: usize, first: u32, rows: u32): u32 {
  let count: u64 = 0;
  for (let row: u32 = 0; row < rows; row += WORD_BITS) {
    count += popcnt(wordAt(levels, first + row) & lowBits(rows - row));
  }
  return <u32>count;
}

/** How many rows come before the value numbered `value`, which must exist. */
export function rowsBeforeValue(levels: usize, first: u32, value: u32): u32 {
  let row = first;
  for (let seen = getBit(levels, row); seen <= value; seen += getBit(levels, row)) row++;
  return row - first;
}

/** Clears the bits of the null rows in a batch's bitmap, from its row `start` on. */
export function markNulls(validity: usize, start: u32, levels: usize, first: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row += WORD_BITS) {
    const nulls = ~wordAt(levels, first + row) & lowBits(rows - row);
    const at = validity + ((start + row) >> 3);
    store<u64>(at, load<u64>(at) & ~(nulls << (<u64>((start + row) & 7))));
  }
}

function spread<Word>(values: usize, count: u32, words: u32, levels: usize, first: u32, rows: u32): void {
  const width = words * <u32>sizeof<Word>();
  let source = count;
  for (let row = rows; row > source; ) {
    const isValid = getBit(levels, first + --row);
    source -= isValid;
    for (let at: u32 = 0; at < width; at += <u32>sizeof<Word>()) {
      store<Word>(
        values + row * width + at,
        select<Word>(load<Word>(values + source * width + at), 0, isValid),
      );
    }
  }
}

/** Moves `count` values to their rows, in place, with zeros between. */
export function spreadValues(
  values: usize,
  count: u32,
  width: u32,
  levels: usize,
  first: u32,
  rows: u32,
): void {
  if (width >= 8) spread<u64>(values, count, width >> 3, levels, first, rows);
  else if (width === 4) spread<u32>(values, count, 1, levels, first, rows);
  else if (width === 2) spread<u16>(values, count, 1, levels, first, rows);
  else spread<u8>(values, count, 1, levels, first, rows);
}

/** Moves the offsets of `count` strings to their rows, in place, with empty strings between. */
export function spreadOffsets(offsets: usize, count: u32, levels: usize, first: u32, rows: u32): void {
  let source = count;
  for (let row = rows; row > source; row--) {
    store<u32>(offsets + (row << 2), load<u32>(offsets + (source << 2)));
    source -= getBit(levels, first + row - 1);
  }
}
