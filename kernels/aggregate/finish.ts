import { ABSENT, BYTES, COUNT_SIZE, F64, I64, I128, PRESENT, WIDTH_MASK } from "../layout/batch";
import { AS_IT_IS, SKETCH_BITS } from "../layout/operators";
import {
  append,
  countAt,
  discreteRank,
  fitsDecimal,
  interpolate,
  lowerRank,
  pauseResult,
  resumeResult,
  Stretch,
  upperWeight,
} from "../lib/aggregate";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { bitmapBytes, clearBit, GOLDEN_64, isValid } from "../lib/bytes";
import { orderedWord } from "../lib/key-order";
import { spanLength, spanStart } from "../lib/vectors";
import { TWO_TO_THE_64 } from "../lib/wide";

// An exact sum is one array of 128-bit sums. For 128-bit input there is a second, `highSums`, of the
// values' high halves; it is 0 otherwise. Together they make a total of three 64-bit words.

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

// @inline
function mixed(word: u64): u64 {
  const product = word * GOLDEN_64;
  return product ^ (product >> 32);
}

/** For each value of a vector, its cell in a sketch: any row alike, and each column half as often as the last. */
export function cellsOfSketch(to: usize, from: usize, form: u32, rows: u32): void {
  for (let row: u32 = 0; row < rows; row++) {
    let left = form === BYTES ? spanLength(from, row) : form & WIDTH_MASK;
    let at = form === BYTES ? spanStart(from, row) : from + row * left;
    let hash = mixed(<u64>left + 1);
    for (; left > 8; left -= 8, at += 8) hash = mixed(hash ^ load<u64>(at));
    if (left > 0)
      hash ^=
        form === F64 ? orderedWord(F64, at) : (load<u64>(at) << (64 - 8 * <u64>left)) >> (64 - 8 * <u64>left);
    hash = mixed(mixed(mixed(hash)));
    store<u64>(to + (row << 3), (clz(hash) << SKETCH_BITS) | (hash & ((1 << SKETCH_BITS) - 1)));
  }
}

// A fold sees each group's rows in order, a batch at a time. These kernels set it up, and string values together.

export function sumCounts(counts: usize, count: u32): f64 {
  let sum: i64 = 0;
  for (let group: u32 = 0; group < count; group++) sum += countAt(counts, group);
  return <f64>sum;
}

/** Takes the groups from `group` on that have rows in this batch. Gives the first that does not end in it. */
export function setUpStretch(
  address: usize,
  sizes: usize,
  group: u32,
  groupCount: u32,
  begin: f64,
  rows: u32,
): u32 {
  const stretch = changetype<Stretch>(address);
  stretch.begin = <i64>begin;
  stretch.rows = <i64>rows;
  stretch.sizes = sizes;
  stretch.firstGroup = group;
  let end = <i64>begin;
  while (group < groupCount && end < <i64>rows) end += countAt(sizes, group++);
  stretch.endGroup = group;
  return group - <u32>(end > <i64>rows);
}

/** Chooses the column to fold, and the columns of the output that hold its counts and take its results. */
export function aimStretch(
  address: usize,
  batch: usize,
  column: u32,
  storage: u32,
  output: usize,
  countColumn: u32,
  resultColumn: u32,
): void {
  const stretch = changetype<Stretch>(address);
  stretch.storage = storage;
  stretch.validity = validityOf(batch, column);
  stretch.offsets = offsetsOf(batch, column);
  stretch.values = valuesOf(batch, column);
  stretch.counts = valuesOf(output, countColumn);
  stretch.toOffsets = offsetsOf(output, resultColumn);
  stretch.toValues = valuesOf(output, resultColumn);
}

// @inline
function appendElement(stretch: Stretch, at: usize, row: u32, hasLengths: bool): usize {
  const isPresent = isValid(stretch.validity, row);
  store<u8>(at++, isPresent ? PRESENT : ABSENT);
  if (!isPresent) return at;
  const width = stretch.storage & WIDTH_MASK;
  if (width !== 0) return append(at, stretch.values + row * width, width);
  const offset = stretch.offsets + (row << 2);
  if (hasLengths) {
    store<u32>(at, lengthAt(offset));
    at += COUNT_SIZE;
  }
  return append(at, stretch.values + load<u32>(offset), lengthAt(offset));
}

/** `hasLengths` is set for strings and the like. A nested item needs no length: see layout/nested.ts. */
export function foldLists(address: usize, hasLengths: bool): void {
  const stretch = changetype<Stretch>(address);
  let begin = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const end = begin + countAt(stretch.sizes, group);
    let at = resumeResult(stretch, group, begin);
    if (begin >= 0) {
      store<u32>(at, <u32>(end - begin));
      at += COUNT_SIZE;
    }
    const stop = <u32>min(end, stretch.rows);
    for (let row = <u32>max<i64>(begin, 0); row < stop; row++)
      at = appendElement(stretch, at, row, hasLengths);
    pauseResult(stretch, group, at);
    begin = end;
  }
}

/** Puts the separator after every string, and takes back a group's last. */
export function foldStrings(address: usize, separator: usize, separatorLength: u32): void {
  const stretch = changetype<Stretch>(address);
  let begin = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const end = begin + countAt(stretch.sizes, group);
    let at = resumeResult(stretch, group, begin);
    const stop = <u32>min(end, stretch.rows);
    for (let row = <u32>max<i64>(begin, 0); row < stop; row++) {
      if (!isValid(stretch.validity, row)) continue;
      const offset = stretch.offsets + (row << 2);
      at = append(at, stretch.values + load<u32>(offset), lengthAt(offset));
      at = append(at, separator, separatorLength);
    }
    if (end <= stretch.rows && countAt(stretch.counts, group) > 0) at -= separatorLength;
    pauseResult(stretch, group, at);
    begin = end;
  }
}

// A group's values come sorted, with the nulls last, and their count is known. So a quantile only has to wait
// for one or two of them.

function pickValues(stretch: Stretch, fraction: f64, denominator: u64): void {
  const width = stretch.storage & WIDTH_MASK;
  let begin = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const row = begin + discreteRank(<u64>countAt(stretch.counts, group), fraction, denominator);
    const isHere = row >= 0 && row < stretch.rows;
    if (stretch.storage === BYTES) {
      const at = resumeResult(stretch, group, begin);
      const offset = stretch.offsets + ((<u32>row) << 2);
      pauseResult(
        stretch,
        group,
        isHere ? append(at, stretch.values + load<u32>(offset), lengthAt(offset)) : at,
      );
    } else if (isHere) {
      append(stretch.toValues + group * width, stretch.values + <u32>row * width, width);
    }
    begin += countAt(stretch.sizes, group);
  }
}

/** Writes results of `width` bytes in one of the forms in layout/fold.ts. False if one does not fit. */
export function foldQuantiles(
  address: usize,
  lower: usize,
  fraction: f64,
  denominator: u32,
  form: u32,
  unit: f64,
  width: u32,
): bool {
  const stretch = changetype<Stretch>(address);
  if (form === AS_IT_IS) {
    pickValues(stretch, fraction, denominator);
    return true;
  }
  const storage = stretch.storage;
  let end = stretch.begin;
  for (let group = stretch.firstGroup; group < stretch.endGroup; group++) {
    const begin = end;
    end += countAt(stretch.sizes, group);
    if (countAt(stretch.counts, group) === 0) continue;
    const last = <u64>countAt(stretch.counts, group) - 1;
    const weight = upperWeight(last, fraction, denominator);
    let row = begin + <i64>lowerRank(last, fraction, denominator);
    if (<u64>row < <u64>stretch.rows)
      v128.store(lower, v128.load(stretch.values + <u32>row * (storage & WIDTH_MASK)));
    row += <i64>(weight > 0);
    if (<u64>row >= <u64>stretch.rows) continue;
    const upper = stretch.values + <u32>row * (storage & WIDTH_MASK);
    const to = stretch.toValues + group * width;
    if (!interpolate(to, width, storage, lower, upper, weight, denominator, form, unit)) return false;
  }
  return true;
}
