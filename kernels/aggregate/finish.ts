// Makes the results of aggregates: of the groups' final states, or by folding each group's values in order.

import { ABSENT, BYTES, COUNT_SIZE, F64, I64, I128, PRESENT, WIDTH_MASK } from "../layout/batch";
import { AS_IT_IS, SKETCH_BITS } from "../layout/operators";
import {
  append,
  countAt,
  discreteRank,
  FoldCursor,
  fitsDecimal,
  interpolate,
  lowerRank,
  pauseResult,
  resumeResult,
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
export function setUpFoldCursor(
  address: usize,
  sizes: usize,
  group: u32,
  groupCount: u32,
  begin: f64,
  rows: u32,
): u32 {
  const cursor = changetype<FoldCursor>(address);
  cursor.begin = <i64>begin;
  cursor.rows = <i64>rows;
  cursor.sizes = sizes;
  cursor.firstGroup = group;
  let end = <i64>begin;
  while (group < groupCount && end < <i64>rows) end += countAt(sizes, group++);
  cursor.endGroup = group;
  return group - <u32>(end > <i64>rows);
}

/** Chooses the column to fold, and the columns of the output that hold its counts and take its results. */
export function aimFoldCursor(
  address: usize,
  batch: usize,
  column: u32,
  storage: u32,
  output: usize,
  countColumn: u32,
  resultColumn: u32,
): void {
  const cursor = changetype<FoldCursor>(address);
  cursor.storage = storage;
  cursor.validity = validityOf(batch, column);
  cursor.offsets = offsetsOf(batch, column);
  cursor.values = valuesOf(batch, column);
  cursor.counts = valuesOf(output, countColumn);
  cursor.toOffsets = offsetsOf(output, resultColumn);
  cursor.toValues = valuesOf(output, resultColumn);
}

// @inline
function appendElement(cursor: FoldCursor, at: usize, row: u32, hasLengths: bool): usize {
  const isPresent = isValid(cursor.validity, row);
  store<u8>(at++, isPresent ? PRESENT : ABSENT);
  if (!isPresent) return at;
  const width = cursor.storage & WIDTH_MASK;
  if (width !== 0) return append(at, cursor.values + row * width, width);
  const offset = cursor.offsets + (row << 2);
  if (hasLengths) {
    store<u32>(at, lengthAt(offset));
    at += COUNT_SIZE;
  }
  return append(at, cursor.values + load<u32>(offset), lengthAt(offset));
}

/** `hasLengths` is set for strings and the like. A nested item needs no length: see layout/batch.ts. */
export function foldLists(address: usize, hasLengths: bool): void {
  const cursor = changetype<FoldCursor>(address);
  let begin = cursor.begin;
  for (let group = cursor.firstGroup; group < cursor.endGroup; group++) {
    const end = begin + countAt(cursor.sizes, group);
    let at = resumeResult(cursor, group, begin);
    if (begin >= 0) {
      store<u32>(at, <u32>(end - begin));
      at += COUNT_SIZE;
    }
    const stop = <u32>min(end, cursor.rows);
    for (let row = <u32>max<i64>(begin, 0); row < stop; row++)
      at = appendElement(cursor, at, row, hasLengths);
    pauseResult(cursor, group, at);
    begin = end;
  }
}

/** Puts the separator after every string, and takes back a group's last. */
export function foldStrings(address: usize, separator: usize, separatorLength: u32): void {
  const cursor = changetype<FoldCursor>(address);
  let begin = cursor.begin;
  for (let group = cursor.firstGroup; group < cursor.endGroup; group++) {
    const end = begin + countAt(cursor.sizes, group);
    let at = resumeResult(cursor, group, begin);
    const stop = <u32>min(end, cursor.rows);
    for (let row = <u32>max<i64>(begin, 0); row < stop; row++) {
      if (!isValid(cursor.validity, row)) continue;
      const offset = cursor.offsets + (row << 2);
      at = append(at, cursor.values + load<u32>(offset), lengthAt(offset));
      at = append(at, separator, separatorLength);
    }
    if (end <= cursor.rows && countAt(cursor.counts, group) > 0) at -= separatorLength;
    pauseResult(cursor, group, at);
    begin = end;
  }
}

// A group's values come sorted, with the nulls last, and their count is known. So a quantile only has to wait
// for one or two of them.

function pickValues(cursor: FoldCursor, fraction: f64, denominator: u64): void {
  const width = cursor.storage & WIDTH_MASK;
  let begin = cursor.begin;
  for (let group = cursor.firstGroup; group < cursor.endGroup; group++) {
    const row = begin + discreteRank(<u64>countAt(cursor.counts, group), fraction, denominator);
    const isHere = row >= 0 && row < cursor.rows;
    if (cursor.storage === BYTES) {
      const at = resumeResult(cursor, group, begin);
      const offset = cursor.offsets + ((<u32>row) << 2);
      pauseResult(
        cursor,
        group,
        isHere ? append(at, cursor.values + load<u32>(offset), lengthAt(offset)) : at,
      );
    } else if (isHere) {
      append(cursor.toValues + group * width, cursor.values + <u32>row * width, width);
    }
    begin += countAt(cursor.sizes, group);
  }
}

/** Writes results of `width` bytes in one of the forms in layout/operators.ts. False if one does not fit. */
export function foldQuantiles(
  address: usize,
  lower: usize,
  fraction: f64,
  denominator: u32,
  form: u32,
  unit: f64,
  width: u32,
): bool {
  const cursor = changetype<FoldCursor>(address);
  if (form === AS_IT_IS) {
    pickValues(cursor, fraction, denominator);
    return true;
  }
  const storage = cursor.storage;
  let end = cursor.begin;
  for (let group = cursor.firstGroup; group < cursor.endGroup; group++) {
    const begin = end;
    end += countAt(cursor.sizes, group);
    if (countAt(cursor.counts, group) === 0) continue;
    const last = <u64>countAt(cursor.counts, group) - 1;
    const weight = upperWeight(last, fraction, denominator);
    let row = begin + <i64>lowerRank(last, fraction, denominator);
    if (<u64>row < <u64>cursor.rows)
      v128.store(lower, v128.load(cursor.values + <u32>row * (storage & WIDTH_MASK)));
    row += <i64>(weight > 0);
    if (<u64>row >= <u64>cursor.rows) continue;
    const upper = cursor.values + <u32>row * (storage & WIDTH_MASK);
    const to = cursor.toValues + group * width;
    if (!interpolate(to, width, storage, lower, upper, weight, denominator, form, unit)) return false;
  }
  return true;
}
