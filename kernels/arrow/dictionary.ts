import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { clearBit, getBit } from "../lib/bits";
import { copyWithSlack } from "../lib/bytes";

// A dictionary is a batch of one column, of any storage. The indices have been checked, but for those of nulls.

/** Makes the indices 32-bit in place, and clears the validity of those whose entry is null. */
export function resolveIndices(
  indices: usize,
  width: u32,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const mask: u32 = width < 4 ? (1 << (width << 3)) - 1 : u32.MAX_VALUE;
  for (let step: u32 = 0; step < count; step++) {
    // Narrow indices grow, so they are moved from the last.
    const row = width < 4 ? count - 1 - step : step;
    store<u32>(indices + (row << 2), load<u32>(indices + row * width) & mask);
  }
  const entries = validityOf(dictionary, 0);
  if (entries === 0) return;
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) === 0 || getBit(entries, load<u32>(indices + (row << 2))) !== 0) continue;
    clearBit(validity, row);
  }
}

function lookUpOf<T>(to: usize, indices: usize, validity: usize, count: u32, values: usize): void {
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) === 0) continue;
    store<T>(to + row * sizeof<T>(), load<T>(values + load<u32>(indices + (row << 2)) * sizeof<T>()));
  }
}

/** Leaves the places of nulls as they were. */
export function lookUpFixedEntries(
  to: usize,
  width: u32,
  indices: usize,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const values = valuesOf(dictionary, 0);
  if (width === 8) lookUpOf<u64>(to, indices, validity, count, values);
  else if (width === 4) lookUpOf<u32>(to, indices, validity, count, values);
  else if (width === 2) lookUpOf<u16>(to, indices, validity, count, values);
  else if (width === 1) lookUpOf<u8>(to, indices, validity, count, values);
  else lookUpOf<v128>(to, indices, validity, count, values);
}

/** The total length of the strings, as a float since it may pass 32 bits. */
export function measureStringEntries(indices: usize, validity: usize, count: u32, dictionary: usize): f64 {
  const offsets = offsetsOf(dictionary, 0);
  let bytes: u64 = 0;
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) !== 0) bytes += lengthAt(offsets + (load<u32>(indices + (row << 2)) << 2));
  }
  return <f64>bytes;
}

/** Continues the offsets at `toOffsets`, whose first is set, and the bytes that they point into. */
export function lookUpStringEntries(
  toOffsets: usize,
  toBytes: usize,
  indices: usize,
  validity: usize,
  count: u32,
  dictionary: usize,
): void {
  const offsets = offsetsOf(dictionary, 0);
  const bytes = valuesOf(dictionary, 0);
  let written = load<u32>(toOffsets);
  for (let row: u32 = 0; row < count; row++) {
    if (getBit(validity, row) !== 0) {
      const offset = offsets + (load<u32>(indices + (row << 2)) << 2);
      copyWithSlack(toBytes + written, bytes + load<u32>(offset), lengthAt(offset));
      written += lengthAt(offset);
    }
    store<u32>(toOffsets + (row << 2), written, 4);
  }
}
