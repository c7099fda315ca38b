// Leaves some rows of a column where it lies. Refs are the numbers of those rows, in ascending order.

import { pickValues } from "../batches/gather";
import { COLUMN_VALIDITY } from "../layout/batch";
import { ROWS_PER_STEP } from "../layout/vectors";
import { entryOf, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { getBit } from "../lib/bits";
import { bitsOfBools } from "../lib/vectors/bools";

export function countTrueRows(bools: usize, rows: u32): u32 {
  let count: u32 = 0;
  let row: u32 = 0;
  for (; row + ROWS_PER_STEP <= rows; row += ROWS_PER_STEP)
    count += popcnt(bitsOfBools(v128.load(bools + row)));
  return count + popcnt(bitsOfBools(v128.load(bools + row)) & ((1 << (rows - row)) - 1));
}

export function countRefsBelow(refs: usize, count: u32, row: u32): u32 {
  let low: u32 = 0;
  for (let high = count; low < high; ) {
    const middle = (low + high) >> 1;
    if (load<u32>(refs + (middle << 2)) < row) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** Returns how many of the bits that are left are set. */
export function narrowBits(bits: usize, refs: usize, count: u32): u32 {
  let set: u32 = 0;
  for (let first: u32 = 0; first < count; first += 8) {
    let byte: u32 = 0;
    for (let bit: u32 = 0; bit < min<u32>(8, count - first); bit++)
      byte |= getBit(bits, load<u32>(refs + ((first + bit) << 2))) << bit;
    store<u8>(bits + (first >> 3), byte);
    set += popcnt(byte);
  }
  return set;
}

/** Strings that follow one another move together. */
function narrowStrings(offsets: usize, bytes: usize, refs: usize, count: u32): void {
  let used: u32 = 0;
  for (let row: u32 = 0; row < count; ) {
    let ref = load<u32>(refs + (row << 2));
    const from = load<u32>(offsets + (ref << 2));
    const start = used;
    do {
      used = start + load<u32>(offsets + (++ref << 2)) - from;
      store<u32>(offsets + (++row << 2), used);
    } while (row < count && load<u32>(refs + (row << 2)) === ref);
    memory.copy(bytes + start, bytes + from, used - start);
  }
}

/** `width` is 0 for strings. */
export function narrowColumn(batch: usize, column: u32, width: u32, refs: usize, count: u32): void {
  const validity = validityOf(batch, column);
  const values = valuesOf(batch, column);
  if (validity !== 0 && narrowBits(validity, refs, count) === count)
    store<u32>(entryOf(batch, column), 0, COLUMN_VALIDITY);
  if (width === 0) narrowStrings(offsetsOf(batch, column), values, refs, count);
  else pickValues(values, width, values, refs, count);
}
