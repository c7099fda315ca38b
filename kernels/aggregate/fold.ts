// A fold sees each group's rows in order, a batch at a time. These kernels set it up, and string values together.
import { ABSENT, COUNT_SIZE, PRESENT } from "../layout/nested";
import { WIDTH_MASK } from "../layout/storage";
import { append, countAt, pauseResult, resumeResult, Stretch } from "../lib/aggregate/stretch";
import { lengthAt, offsetsOf, validityOf, valuesOf } from "../lib/batch";
import { isValid } from "../lib/bits";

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
