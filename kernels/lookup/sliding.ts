// A frame that slides over a range of rows in the pool. Equal values have one id, and ids order as the values do.
// The frame is how often it has each id, and a tree over the ids that finds a rank or adds floats.

import { FLOATING, I128, WIDTH_MASK } from "../layout/batch";
import { AS_IT_IS } from "../layout/operators";
import {
  discreteRank,
  floatAt,
  highHalfAt,
  interpolate,
  lowerRank,
  lowHalfAt,
  upperWeight,
} from "../lib/aggregate";
import { isValid, item } from "../lib/bytes";

const NO_ID = u32.MAX_VALUE;

@unmanaged
class Sliding {
  /** Sums of 128 bits: of the values, or of the high and the low halves of wide ones. */
  highSum: v128 = i64x2.splat(0);
  sum: v128 = i64x2.splat(0);
  firstRow: i64 = 0;
  values: usize = 0;
  storage: u32 = 0;
  ids: usize = 0;
  /** For each id, a row that has it. */
  rowsOfIds: usize = 0;
  counts: usize = 0;
  tree: usize = 0;
  idCount: u32 = 0;
  total: u32 = 0;
  isDistinct: bool = false;
  findsRanks: bool = false;
  /** The starts and ends of the frame's ranges follow. */
  ranges: u32 = 0;
}

/**
 * Begins with an empty frame. `refs` has the range's rows in the order of their values, and `marks` a byte for
 * each that is set where the value changes. `room` has `rowBytes` for each row, and the state must be zeros.
 */
export function setUpSliding(
  address: usize,
  room: usize,
  rowBytes: u32,
  refs: usize,
  marks: usize,
  rows: u32,
  firstRow: f64,
  validity: usize,
  values: usize,
  storage: u32,
  isDistinct: bool,
  findsRanks: bool,
): void {
  const state = changetype<Sliding>(address);
  state.firstRow = <i64>firstRow;
  state.values = values;
  state.storage = storage;
  state.isDistinct = isDistinct;
  state.findsRanks = findsRanks;
  state.ids = room;
  state.rowsOfIds = room + (rows << 2);
  let ids: u32 = 0;
  for (let place: u32 = 0; place < rows; place++) {
    const row = item(refs, place);
    const isPresent = isValid(validity, row);
    if (isPresent && (ids === 0 || load<u8>(marks + place) !== 0))
      store<u32>(state.rowsOfIds + (ids++ << 2), row);
    store<u32>(room + (row << 2), isPresent ? ids - 1 : NO_ID);
  }
  state.idCount = ids;
  state.counts = state.rowsOfIds + (ids << 2);
  state.tree = state.counts + (ids << 2);
  memory.fill(state.counts, 0, ids * (rowBytes - 8));
}

// @inline
function addWide(sum: usize, low: u64, high: i64, change: i32): void {
  const before = load<u64>(sum);
  const after = change > 0 ? before + low : before - low;
  const carry = change > 0 ? after < before : after > before;
  store<u64>(sum, after);
  store<i64>(sum, load<i64>(sum, 8) + (high + <i64>carry) * <i64>change, 8);
}

/** A float cannot be taken from a sum again, so each node of the tree is added anew from its two children. */
function addToSum(state: Sliding, id: u32, change: i32): void {
  const storage = state.storage;
  const value = state.values + item(state.rowsOfIds, id) * (storage & WIDTH_MASK);
  const sum = changetype<usize>(state) + offsetof<Sliding>("sum");
  if (storage & FLOATING) {
    const tree = state.tree;
    let node = state.idCount + id;
    store<f64>(tree + (node << 3), change > 0 ? floatAt(storage, value) : 0);
    for (node >>= 1; node > 0; node >>= 1)
      store<f64>(tree + (node << 3), load<f64>(tree + (node << 4)) + load<f64>(tree + (node << 4), 8));
    store<f64>(sum, load<f64>(tree, 8) + 0);
  } else if (storage === I128) {
    const high = load<i64>(value, 8);
    addWide(sum, load<u64>(value), 0, change);
    addWide(changetype<usize>(state), <u64>high, high >> 63, change);
  } else if (storage !== 0) {
    addWide(sum, lowHalfAt(storage, value), highHalfAt(storage, value), change);
  }
}

/** Adds the rows from `start` up to `end` to the frame, or with a `change` of -1 takes them out. */
function count(state: Sliding, start: u32, end: u32, change: i32): void {
  for (let row = start; row < end; row++) {
    const id = item(state.ids, row);
    if (id === NO_ID) continue;
    const before = item(state.counts, id);
    store<u32>(state.counts + (id << 2), before + change);
    if (state.isDistinct && before !== 0 && before + change !== 0) continue;
    state.total += change;
    if (!state.findsRanks) {
      addToSum(state, id, change);
      continue;
    }
    // Fenwick's tree.
    const tree = state.tree;
    for (let node = id, ids = state.idCount; node < ids; node |= node + 1)
      store<u32>(tree + (node << 2), item(tree, node) + change);
  }
}

/** `ends` has the starts of `frames` frames for each range in turn, and then their ends. */
function slideTo(state: Sliding, ends: usize, frame: u32, frames: u32, ranges: u32): void {
  for (let range: u32 = 0; range < ranges; range++) {
    const last = changetype<usize>(state) + offsetof<Sliding>("ranges") + (range << 3);
    const at = ends + ((range * frames + frame) << 3);
    const wantedEnd = load<i64>(at + ((ranges * frames) << 3));
    const lastStart = load<u32>(last);
    const lastEnd = load<u32>(last, 4);
    const isEmpty = load<i64>(at) >= wantedEnd;
    const start = isEmpty ? lastEnd : <u32>(load<i64>(at) - state.firstRow);
    const end = isEmpty ? lastEnd : <u32>(wantedEnd - state.firstRow);
    count(state, lastStart, min(lastEnd, start), -1);
    count(state, max(lastStart, end), lastEnd, -1);
    count(state, start, min(end, lastStart), 1);
    count(state, max(start, lastEnd), end, 1);
    store<u32>(last, start);
    store<u32>(last, end, 4);
  }
}

function rowWithRank(state: Sliding, rank: u32): u32 {
  const ids = state.idCount;
  let id: u32 = 0;
  for (let step = (<u32>1) << (31 - clz(ids)); step > 0; step >>= 1) {
    if (id + step > ids) continue;
    const below = item(state.tree, id + step - 1);
    const passes = below <= rank;
    rank -= select<u32>(below, 0, passes);
    id += select<u32>(step, 0, passes);
  }
  return item(state.rowsOfIds, id);
}

/** Writes the first row that any of the frames has, and the row after the last, as float64s. */
export function spanOfFrames(to: usize, ends: usize, count: u32): void {
  let first = i64.MAX_VALUE;
  let last: i64 = 0;
  for (let frame: u32 = 0; frame < count; frame++) {
    const start = load<i64>(ends + (frame << 3));
    const end = load<i64>(ends + ((count + frame) << 3));
    if (start >= end) continue;
    first = min(first, start);
    last = max(last, end);
  }
  store<f64>(to, <f64>min(first, last));
  store<f64>(to, <f64>last, 8);
}

/** Writes the count and the sums of each frame from `first` up to `end`, as the states of an aggregate. */
export function slideTotals(
  address: usize,
  ends: usize,
  first: u32,
  end: u32,
  frames: u32,
  ranges: u32,
  counts: usize,
  sums: usize,
  highSums: usize,
): void {
  const state = changetype<Sliding>(address);
  for (let frame = first; frame < end; frame++) {
    slideTo(state, ends, frame, frames, ranges);
    store<i64>(counts + (frame << 3), state.total);
    if (state.storage & FLOATING) store<i64>(sums + (frame << 3), i64x2.extract_lane(state.sum, 0));
    else if (sums !== 0) v128.store(sums + (frame << 4), state.sum);
    if (highSums !== 0) v128.store(highSums + (frame << 4), state.highSum);
  }
}

/**
 * Writes the count and a quantile of each, as `foldQuantiles` does. One that is a value as it is, is written as
 * its row plus `firstRef`. Those of no values are left as they are. False if one does not fit.
 */
export function slideQuantiles(
  address: usize,
  ends: usize,
  first: u32,
  end: u32,
  frames: u32,
  ranges: u32,
  counts: usize,
  to: usize,
  width: u32,
  firstRef: u32,
  fraction: f64,
  denominator: u32,
  form: u32,
  unit: f64,
): bool {
  const state = changetype<Sliding>(address);
  const size = state.storage & WIDTH_MASK;
  for (let frame = first; frame < end; frame++) {
    slideTo(state, ends, frame, frames, ranges);
    const total = <u64>state.total;
    store<i64>(counts + (frame << 3), total);
    if (total === 0) continue;
    if (form === AS_IT_IS) {
      store<u32>(
        to + (frame << 2),
        firstRef + rowWithRank(state, <u32>discreteRank(total, fraction, denominator)),
      );
      continue;
    }
    const rank = <u32>lowerRank(total - 1, fraction, denominator);
    const weight = upperWeight(total - 1, fraction, denominator);
    const lower = state.values + rowWithRank(state, rank) * size;
    const upper = weight > 0 ? state.values + rowWithRank(state, rank + 1) * size : lower;
    if (!interpolate(to + frame * width, width, state.storage, lower, upper, weight, denominator, form, unit))
      return false;
  }
  return true;
}
