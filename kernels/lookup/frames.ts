// The ends of some frames cut a table's rows into segments. See operators/lookup/.

import { F64, I32, I64 } from "../layout/batch";
import { END_BITS } from "../layout/operators";
import { preferenceOfRefs } from "../lib/aggregate";
import { item, setItem } from "../lib/bytes";
import { isValidRef } from "../lib/key-order";
import { sortEntries } from "../lib/sort";

/**
 * `ends` is `lists` lists of an end for each of `count` frames. Closes them up over each frame that is the same as the
 * one before it, and says how many are left. `toRefs` gets the place of every frame among those.
 */
export function dropRepeatedFrames(toRefs: usize, ends: usize, count: u32, lists: u32): u32 {
  const stride = count << 3;
  let last: u32 = 0;
  setItem(toRefs, 0, 0);
  for (let frame: u32 = 1; frame < count; frame++) {
    let differences: u64 = 0;
    for (let list: u32 = 0, at = ends + (frame << 3); list < lists; list++, at += stride)
      differences |= load<u64>(at) ^ load<u64>(at - 8);
    last += <u32>(differences !== 0);
    setItem(toRefs, frame, last);
  }
  for (let list: u32 = 0; last + 1 < count && list < lists; list++) {
    const to = ends + ((list * (last + 1)) << 3);
    for (let frame: u32 = 0; frame < count; frame++)
      store<u64>(to + (item(toRefs, frame) << 3), load<u64>(ends + list * stride + (frame << 3)));
  }
  return last + 1;
}

/** Merges two lists of `count` entries that lie end to end. Says whether that left them in order. */
function tryMerge(to: usize, entries: usize, count: u32): bool {
  const middle = entries + (count << 3);
  const end = middle + (count << 3);
  let last: u64 = 0;
  for (let a = entries, b = middle, stop = to + (count << 4); to < stop; to += 8) {
    const first = a < middle ? load<u64>(a) : u64.MAX_VALUE;
    const second = b < end ? load<u64>(b) : u64.MAX_VALUE;
    const least = min(first, second);
    if (least < last) return false;
    a += (<u32>(first < second)) << 3;
    b += (<u32>(first >= second)) << 3;
    last = least;
    store<u64>(to, least);
  }
  return true;
}

/**
 * `ends` has the starts of `count` frames, and then their ends. Writes those that differ, in order, as float64
 * bounds, and says how many they are. `toPlaces` gets the place of each end among them, or 0 for an empty frame.
 */
export function cutSegments(
  toBounds: usize,
  toPlaces: usize,
  ends: usize,
  count: u32,
  entries: usize,
  digitCounts: usize,
): u32 {
  memory.fill(toPlaces, 0, count << 3);
  let listed: u32 = 0;
  for (let side: u32 = 0; side <= count; side += count) {
    for (let frame: u32 = 0; frame < count; frame++) {
      const end = side + frame;
      store<u64>(entries + (listed << 3), (load<u64>(ends + (end << 3)) << END_BITS) | <u64>end);
      listed += <u32>(load<i64>(ends + (frame << 3)) < load<i64>(ends + ((count + frame) << 3)));
    }
  }
  let sorted = toBounds;
  if (!tryMerge(toBounds, entries, listed >> 1)) {
    sortEntries(entries, toBounds, listed, END_BITS, digitCounts);
    sorted = entries;
  }
  let bounds: u32 = 0;
  let last: i64 = -1;
  for (let index: u32 = 0; index < listed; index++) {
    const entry = load<i64>(sorted + (index << 3));
    const row = entry >> END_BITS;
    bounds += <u32>(row !== last);
    last = row;
    store<f64>(toBounds + ((bounds - 1) << 3), <f64>row);
    setItem(toPlaces, <u32>entry & ((1 << END_BITS) - 1), bounds - 1);
  }
  return bounds;
}

/** The first segment from `first` on that has more than `rows`, or `count`. */
export function nextLongSegment(bounds: usize, first: u32, count: u32, rows: f64): u32 {
  while (first < count && load<f64>(bounds + (first << 3), 8) - load<f64>(bounds + (first << 3)) <= rows)
    first++;
  return first;
}

/** Makes a group of each segment's rows from `start` up to `end`, and counts them. `bounds` begins with the first's. */
export function groupBySegment(groups: usize, firstRefs: usize, bounds: usize, start: f64, end: f64): u32 {
  const rows = <u32>(end - start);
  let group: u32 = 0;
  for (let row: u32 = 0; row < rows; group++) {
    setItem(firstRefs, group, row);
    const stop = <u32>(min(load<f64>(bounds + (group << 3), 8), end) - start);
    for (; row < stop; row++) setItem(groups, row, group);
  }
  return group;
}

export function repeatRef(to: usize, ref: u32, count: u32): void {
  for (let index: u32 = 0; index < count; index++) setItem(to, index, ref);
}

/** A frame of this level spans a multiple of 2 to that power, and none of a higher. */
// @inline
function levelOf(start: u32, end: u32): u32 {
  return 31 - clz(start ^ end);
}

/** A bit for each level that some frame has, or 0 if no frame starts or ends before the one before it. */
export function levelsOfFrames(starts: usize, ends: usize, count: u32): u32 {
  let levels: u32 = 0;
  let lastStart: u32 = 0;
  let lastEnd: u32 = 0;
  let goesBack = false;
  for (let frame: u32 = 0; frame < count; frame++) {
    const start = item(starts, frame);
    const end = item(ends, frame);
    if (start === end) continue;
    levels |= 1 << levelOf(start, end);
    goesBack = goesBack || start < lastStart || end < lastEnd;
    lastStart = start;
    lastEnd = end;
  }
  return goesBack ? levels : 0;
}

/**
 * Plans one round, for the frames of a level, or with a level of -1 for frames that never go back.
 *
 * It works on the segments' states, then the same in reverse, then an empty state, and then one that takes what is
 * not wanted: `copies` names those. Each in turn is added to the one that `targets` names, which leaves the sums
 * from a cut forwards and backwards. A frame is the sum of the two that `halves` names, `count` apart.
 */
export function planScans(
  copies: usize,
  targets: usize,
  halves: usize,
  starts: usize,
  ends: usize,
  count: u32,
  segments: u32,
  level: i32,
): void {
  const empty = 2 * segments;
  for (let segment: u32 = 0; segment < segments; segment++) {
    setItem(copies, segment, segment);
    setItem(copies, empty - 1 - segment, segment);
    setItem(targets, segment, segment + 1);
    setItem(targets, segments + segment, segments + segment + 1);
  }
  setItem(copies, empty, segments);
  setItem(copies, empty + 1, segments);
  setItem(targets, segments - 1, empty + 1);
  setItem(targets, empty - 1, empty + 1);
  let cut: u32 = 0;
  for (let frame: u32 = 0; frame < count; frame++) {
    const start = item(starts, frame);
    const end = item(ends, frame);
    const isServed = start < end && (level < 0 || levelOf(start, end) === <u32>level);
    if (isServed && (level >= 0 || start > cut)) {
      cut = level < 0 ? end : (end >> level) << level;
      setItem(targets, cut - 1, empty + 1);
      setItem(targets, empty - 1 - cut, empty + 1);
    }
    setItem(halves, frame, isServed && start < cut ? empty - 1 - start : empty);
    setItem(halves, count + frame, isServed && end > cut ? end - 1 : empty);
  }
}

// @inline
function combine(
  to: usize,
  from: usize,
  targets: usize,
  count: u32,
  sources: usize,
  rowBits: u32,
  direction: i32,
  by: i32,
  storage: u32,
): void {
  for (let row: u32 = 0; row < count; row++) {
    const ref = item(from, row);
    const best = item(to, item(targets, row));
    if (ref === best || !isValidRef(sources, rowBits, ref)) continue;
    let order = 1;
    if (isValidRef(sources, rowBits, best))
      order = direction === 0 ? 0 : preferenceOfRefs(sources, rowBits, storage, ref, best, direction, by);
    if (order > 0 || (order === 0 && ref < best)) setItem(to, item(targets, row), ref);
  }
}

/** As `pickRows`, where the rows are themselves picks among those of the visited column. The first wins a tie. */
export function combinePicks(
  to: usize,
  from: usize,
  targets: usize,
  count: u32,
  sources: usize,
  rowBits: u32,
  direction: i32,
  by: i32,
  storage: u32,
): void {
  // The usual storages each get a loop of their own.
  if (storage === I64) combine(to, from, targets, count, sources, rowBits, direction, by, I64);
  else if (storage === I32) combine(to, from, targets, count, sources, rowBits, direction, by, I32);
  else if (storage === F64) combine(to, from, targets, count, sources, rowBits, direction, by, F64);
  else combine(to, from, targets, count, sources, rowBits, direction, by, storage);
}
