// An exact sum is one array of 128-bit sums. For 128-bit input there is a second, `highSums`, of the
// values' high halves; it is 0 otherwise. Together they make a total of three 64-bit words.
import { I64, I128 } from "../layout/storage";
import { fitsDecimal } from "../lib/aggregate/numbers";
import { bitmapBytes, clearBit } from "../lib/bits";
import { TWO_TO_THE_64 } from "../lib/floats";

const SUM_SIZE = 16;

// @inline
function middleWord(sums: usize, highSums: usize, at: u32): u64 {
  return load<u64>(sums + at, 8) + (highSums === 0 ? 0 : load<u64>(highSums + at));
}

// @inline
function topWord(highSums: usize, at: u32, middle: u64): i64 {
  if (highSums === 0) return <i64>middle >> 63;
  return load<i64>(highSums + at, 8) + <i64>(middle < load<u64>(highSums + at));
}

/** Writes the totals as `storage`: I64, U64, or I128 for 38 digits. False if one does not fit. */
export function finishSums(to: usize, storage: u32, sums: usize, highSums: usize, count: u32): bool {
  for (let at: u32 = 0; at < count * SUM_SIZE; at += SUM_SIZE) {
    const low = load<u64>(sums + at);
    const middle = middleWord(sums, highSums, at);
    if (storage === I128) {
      if (topWord(highSums, at, middle) !== <i64>middle >> 63 || !fitsDecimal(middle, low)) return false;
      store<u64>(to + at, low);
      store<u64>(to + at, middle, 8);
    } else {
      if (<i64>middle !== (storage === I64 ? <i64>low >> 63 : 0)) return false;
      store<u64>(to + (at >> 1), low);
    }
  }
  return true;
}

export function sumsToFloats(to: usize, sums: usize, highSums: usize, count: u32): void {
  for (let at: u32 = 0; at < count * SUM_SIZE; at += SUM_SIZE) {
    // Each word is taken as signed and lends its sign to the next, or a small negative total would be lost
    // between two huge terms.
    const low = load<u64>(sums + at);
    const middle = middleWord(sums, highSums, at);
    const lent = middle + (low >> 63);
    const top = topWord(highSums, at, middle) + <i64>(lent < middle) + <i64>(lent >> 63);
    const high = <f64>top * TWO_TO_THE_64 + <f64>(<i64>lent);
    store<f64>(to + (at >> 1), high * TWO_TO_THE_64 + <f64>(<i64>low));
  }
}

/** Divides each total by its count of values and by `scale`. A total of no values stays 0. */
export function divideByCounts(to: usize, totals: usize, counts: usize, count: u32, scale: f64): void {
  for (let at: u32 = 0; at < count << 3; at += 8) {
    store<f64>(to + at, load<f64>(totals + at) / (<f64>max<i64>(load<i64>(counts + at), 1) * scale));
  }
}

/** Writes a validity bitmap that is set for the counts of at least `least`, and returns the number of nulls. */
export function markCounted(to: usize, counts: usize, count: u32, least: u32): u32 {
  let nulls: u32 = 0;
  memory.fill(to, 0xff, bitmapBytes(count));
  for (let group: u32 = 0; group < count; group++) {
    if (load<u64>(counts + (group << 3)) >= <u64>least) continue;
    clearBit(to, group);
    nulls++;
  }
  return nulls;
}

/** Sample variances, or their roots, of values that were `scale` times too large. 0 for fewer than two. */
export function finishVariances(
  to: usize,
  squares: usize,
  counts: usize,
  count: u32,
  scale: f64,
  takesRoot: bool,
): void {
  for (let at: u32 = 0; at < count << 3; at += 8) {
    const freedom = load<i64>(counts + at) - 1;
    const variance = freedom > 0 ? load<f64>(squares + at) / <f64>freedom : 0;
    store<f64>(to + at, takesRoot ? sqrt(variance) / scale : variance / (scale * scale));
  }
}
