import {
  SOURCE_FIRST_BIT,
  SOURCE_OFFSETS,
  SOURCE_SIZE,
  SOURCE_VALIDITY,
  SOURCE_VALUES,
} from "../layout/slices";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { batchOf, isValidRef, offsetOfRef, sliceAt, startOf, valueOfRef } from "../lib/refs";

/** Fills the table of sources for one column, whose `width` is 0 for strings. Says if it may hold nulls. */
export function loadSources(sources: usize, slices: usize, sliceCount: u32, column: u32, width: u32): bool {
  let anyValidity: usize = 0;
  for (let index: u32 = 0; index < sliceCount; index++) {
    const batch = batchOf(sliceAt(slices, index));
    const start = startOf(sliceAt(slices, index));
    const source = sources + index * SOURCE_SIZE;
    const validity = validityOf(batch, column);
    store<u32>(source, valuesOf(batch, column) + start * width, SOURCE_VALUES);
    store<u32>(source, offsetsOf(batch, column) + (start << 2), SOURCE_OFFSETS);
    store<u32>(source, validity, SOURCE_VALIDITY);
    store<u32>(source, start, SOURCE_FIRST_BIT);
    anyValidity |= validity;
  }
  return anyValidity !== 0;
}

// @inline
function gatherOne<T>(to: usize, sources: usize, rowBits: u32, ref: usize): void {
  store<T>(to, load<T>(valueOfRef(sources, rowBits, load<u32>(ref), sizeof<T>())));
}

function gatherOf<T>(to: usize, sources: usize, rowBits: u32, refs: usize, count: u32): void {
  const end = refs + (count << 2);
  for (; refs + 16 <= end; refs += 16, to += 4 * sizeof<T>()) {
    gatherOne<T>(to, sources, rowBits, refs);
    gatherOne<T>(to + sizeof<T>(), sources, rowBits, refs + 4);
    gatherOne<T>(to + 2 * sizeof<T>(), sources, rowBits, refs + 8);
    gatherOne<T>(to + 3 * sizeof<T>(), sources, rowBits, refs + 12);
  }
  for (; refs < end; refs += 4, to += sizeof<T>()) gatherOne<T>(to, sources, rowBits, refs);
}

export function gatherFixed(
  to: usize,
  width: u32,
  sources: usize,
  rowBits: u32,
  refs: usize,
  count: u32,
): void {
  if (width === 8) gatherOf<u64>(to, sources, rowBits, refs, count);
  else if (width === 4) gatherOf<u32>(to, sources, rowBits, refs, count);
  else if (width === 1) gatherOf<u8>(to, sources, rowBits, refs, count);
  else if (width === 2) gatherOf<u16>(to, sources, rowBits, refs, count);
  else gatherOf<v128>(to, sources, rowBits, refs, count);
}

/** Eight refs that follow one another are one copy, and most do after a filter that drops few rows. */
function gatherAscending<T>(to: usize, values: usize, refs: usize, count: u32): void {
  const end = refs + (count << 2);
  const step: u32 = 8;
  for (; refs + (step << 2) <= end; refs += step << 2, to += step * sizeof<T>()) {
    const first = load<u32>(refs);
    if (load<u32>(refs + ((step - 1) << 2)) - first === step - 1) {
      const from = values + first * sizeof<T>();
      if (sizeof<T>() === 1) store<u64>(to, load<u64>(from));
      else for (let at: u32 = 0; at < step * sizeof<T>(); at += 16) v128.store(to + at, v128.load(from + at));
      continue;
    }
    for (let row: u32 = 0; row < step; row++)
      store<T>(to + row * sizeof<T>(), load<T>(values + load<u32>(refs + (row << 2)) * sizeof<T>()));
  }
  for (; refs < end; refs += 4, to += sizeof<T>())
    store<T>(to, load<T>(values + load<u32>(refs) * sizeof<T>()));
}

/** For ascending refs. Works in place. */
export function pickValues(to: usize, width: u32, values: usize, refs: usize, count: u32): void {
  if (width === 8) gatherAscending<u64>(to, values, refs, count);
  else if (width === 4) gatherAscending<u32>(to, values, refs, count);
  else if (width === 1) gatherAscending<u8>(to, values, refs, count);
  else if (width === 2) gatherAscending<u16>(to, values, refs, count);
  else gatherAscending<v128>(to, values, refs, count);
}

/** For ascending refs into one source. */
export function gatherFiltered(to: usize, width: u32, source: usize, refs: usize, count: u32): void {
  pickValues(to, width, load<u32>(source, SOURCE_VALUES), refs, count);
}

/** Returns the number of nulls. */
export function gatherValidity(to: usize, sources: usize, rowBits: u32, refs: usize, count: u32): u32 {
  let valid: u32 = 0;
  for (let first: u32 = 0; first < count; first += 8) {
    let byte: u32 = 0;
    for (let bit: u32 = 0; bit < min<u32>(8, count - first); bit++) {
      byte |= (<u32>isValidRef(sources, rowBits, load<u32>(refs + ((first + bit) << 2)))) << bit;
    }
    store<u8>(to + (first >> 3), byte);
    valid += popcnt(byte);
  }
  return count - valid;
}

/** The total length of the strings, as a float so that it is never negative in JavaScript. */
export function measureStrings(sources: usize, rowBits: u32, refs: usize, count: u32): f64 {
  let bytes: u64 = 0;
  for (const end = refs + (count << 2); refs < end; refs += 4) {
    bytes += lengthAt(offsetOfRef(sources, rowBits, load<u32>(refs)));
  }
  return <f64>bytes;
}
