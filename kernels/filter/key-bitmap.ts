// A bitmap of integer keys has a bit for each from `least` to `least + span`, and a clear one for all others.

import { getBit, isValid, setBit } from "../lib/bits";

// @inline
function bitOf<T>(at: usize, least: i64, span: u32): u32 {
  return <u32>min<u64>(<u64>(<T>(load<T>(at) - <T>least)), <u64>span + 1);
}

function add<T>(bitmap: usize, least: i64, span: u32, values: usize, validity: usize, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++, values += sizeof<T>())
    if (isValid(validity, row)) setBit(bitmap, bitOf<T>(values, least, span));
}

export function addToKeyBitmap(
  bitmap: usize,
  least: i64,
  span: u32,
  values: usize,
  width: u32,
  validity: usize,
  rows: u32,
): void {
  if (width === 8) add<u64>(bitmap, least, span, values, validity, rows);
  else if (width === 4) add<u32>(bitmap, least, span, values, validity, rows);
  else if (width === 2) add<u16>(bitmap, least, span, values, validity, rows);
  else add<u8>(bitmap, least, span, values, validity, rows);
}

// @inline
function foundAt<T>(bitmap: usize, least: i64, span: u32, values: usize, row: u32): u32 {
  return getBit(bitmap, bitOf<T>(values + row * sizeof<T>(), least, span)) << (row << 3);
}

function keep<T>(bools: usize, bitmap: usize, least: i64, span: u32, values: usize, rows: u32): void {
  for (const end = bools + rows; bools < end; bools += 4, values += 4 * sizeof<T>()) {
    const low = foundAt<T>(bitmap, least, span, values, 0) | foundAt<T>(bitmap, least, span, values, 1);
    const high = foundAt<T>(bitmap, least, span, values, 2) | foundAt<T>(bitmap, least, span, values, 3);
    store<u32>(bools, load<u32>(bools) & (low | high));
  }
}

/** Makes false each row whose key is not in the bitmap. */
export function keepInKeyBitmap(
  bools: usize,
  bitmap: usize,
  least: i64,
  span: u32,
  values: usize,
  width: u32,
  rows: u32,
): void {
  if (width === 8) keep<u64>(bools, bitmap, least, span, values, rows);
  else if (width === 4) keep<u32>(bools, bitmap, least, span, values, rows);
  else if (width === 2) keep<u16>(bools, bitmap, least, span, values, rows);
  else keep<u8>(bools, bitmap, least, span, values, rows);
}
