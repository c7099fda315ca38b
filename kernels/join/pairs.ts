// A pair is a probe row and the ref of a build row, at the same place in two arrays. `links` holds for each
// probe row what is left of its chain, so a walk can stop anywhere.
import { WALK_LEFT_SOME, WALK_ROW } from "../layout/operators";
import { JoinIndex, linkOf, MORE, markOf } from "../lib/join-index";

/** So many rows at a time are listed without a look at their chains, if none has more than one row. */
const GROUP_ROWS: u32 = 32;

// @inline
function anyHasMore(links: usize): bool {
  let all = v128.load(links);
  for (let at: u32 = 16; at < GROUP_ROWS << 2; at += 16) all = v128.or(all, v128.load(links + at));
  return i32x4.bitmask(all) !== 0;
}

// @inline
function listGroup(links: usize, row: u32, toRows: usize, toRefs: usize): u32 {
  let found: u32 = 0;
  for (let lane: u32 = 0; lane < GROUP_ROWS; lane += 4) {
    const four = v128.load(links + (lane << 2));
    found |= i32x4.bitmask(i32x4.ne(four, i32x4.splat(0))) << lane;
    v128.store(toRows + (lane << 2), i32x4.add(i32x4.splat(row + lane), i32x4(0, 1, 2, 3)));
    v128.store(toRefs + (lane << 2), four);
    v128.store(links + (lane << 2), i32x4.splat(0));
  }
  if (found === u32.MAX_VALUE) return GROUP_ROWS;
  let count: u32 = 0;
  for (; found !== 0; found &= found - 1, count++) {
    store<u32>(toRows + (count << 2), row + ctz(found));
    store<u32>(toRefs + (count << 2), load<u32>(toRefs + (ctz(found) << 2)));
  }
  return count;
}

/** Lists at most `room` pairs, with at most `quota` for a row, and gives their number. */
export function listJoinPairs(
  address: usize,
  walk: usize,
  links: usize,
  end: u32,
  quota: u32,
  toRows: usize,
  toRefs: usize,
  room: u32,
): u32 {
  const index = changetype<JoinIndex>(address);
  const notes = index.notes;
  const rowBits = index.rowBits;
  let row = load<u32>(walk, WALK_ROW);
  let count: u32 = 0;
  for (; row < end && count < room; row++) {
    const isGroup = row % GROUP_ROWS === 0 && row + GROUP_ROWS <= end && count + GROUP_ROWS <= room;
    if (isGroup && !anyHasMore(links + (row << 2))) {
      count += listGroup(links + (row << 2), row, toRows + (count << 2), toRefs + (count << 2));
      row += GROUP_ROWS - 1;
      continue;
    }
    let link = load<u32>(links + (row << 2));
    const stop = min(count + quota, room);
    for (; link & MORE && count < stop; count++) {
      store<u32>(toRows + (count << 2), row);
      store<u32>(toRefs + (count << 2), link ^ MORE);
      link = load<u32>(linkOf(notes, rowBits, link ^ MORE));
    }
    if (count < stop) {
      // The end of a chain, or none at all, without a branch between the two.
      store<u32>(toRows + (count << 2), row);
      store<u32>(toRefs + (count << 2), link);
      count += <u32>(link !== 0);
      store<u32>(links + (row << 2), 0);
    } else {
      store<u32>(links + (row << 2), link);
      if (count === room) break;
      store<u32>(walk, 1, WALK_LEFT_SOME);
    }
  }
  store<u32>(walk, row, WALK_ROW);
  return count;
}

/**
 * For a join that only marks build rows. Marked rows are left out, and cut out of their chains so that no
 * later row walks over them. Threads may race at that: whichever link wins passes over marked rows only.
 */
export function listUnmarkedPairs(
  address: usize,
  walk: usize,
  links: usize,
  end: u32,
  toRows: usize,
  toRefs: usize,
  room: u32,
): u32 {
  const index = changetype<JoinIndex>(address);
  const notes = index.notes;
  const rowBits = index.rowBits;
  let row = load<u32>(walk, WALK_ROW);
  let count: u32 = 0;
  for (; row < end; row++) {
    let link = load<u32>(links + (row << 2));
    while (link !== 0 && count < room) {
      const ref = link & ~MORE;
      store<u32>(toRows + (count << 2), row);
      store<u32>(toRefs + (count << 2), ref);
      count += 1 - <u32>load<u8>(markOf(notes, rowBits, ref));
      const next = link & MORE ? load<u32>(linkOf(notes, rowBits, ref)) : 0;
      for (link = next; link & MORE && load<u8>(markOf(notes, rowBits, link ^ MORE)) !== 0; ) {
        link = load<u32>(linkOf(notes, rowBits, link ^ MORE));
      }
      if (link !== next) store<u32>(linkOf(notes, rowBits, ref), link);
    }
    store<u32>(links + (row << 2), link);
    if (link !== 0) break;
  }
  store<u32>(walk, row, WALK_ROW);
  return count;
}

/** `links` is 0 unless one match is all that a row needs, in which case the rest of its chain is dropped. */
export function markProbeRows(marks: usize, links: usize, rows: usize, count: u32): void {
  for (const end = rows + (count << 2); rows < end; rows += 4) {
    store<u8>(marks + load<u32>(rows), 1);
    if (links !== 0) store<u32>(links + (load<u32>(rows) << 2), 0);
  }
}

export function markBuildRows(address: usize, refs: usize, count: u32): void {
  const index = changetype<JoinIndex>(address);
  for (const end = refs + (count << 2); refs < end; refs += 4) {
    const mark = markOf(index.notes, index.rowBits, load<u32>(refs));
    // A store would take the cache line away from the other threads.
    if (load<u8>(mark) === 0) store<u8>(mark, 1);
  }
}

/** Lists at most `room` rows that are `wanted`, and gives their number. It may write one more. */
export function listRowsByMark(to: usize, walk: usize, marks: usize, end: u32, wanted: u32, room: u32): u32 {
  let row = load<u32>(walk, WALK_ROW);
  let count: u32 = 0;
  for (; row < end; row++) {
    store<u32>(to + (count << 2), row);
    count += (wanted >> load<u8>(marks + row)) & 1;
    if (count > room) break;
  }
  store<u32>(walk, row, WALK_ROW);
  return min(count, room);
}

export function listConsecutive(to: usize, first: u32, count: u32): void {
  for (const end = to + (count << 2); to < end; to += 4) store<u32>(to, first++);
}

export function areConsecutive(items: usize, count: u32): bool {
  const end = items + (count << 2);
  let expected = load<u32>(items);
  for (; items + 32 <= end; items += 32, expected += 8) {
    const low = v128.xor(v128.load(items), i32x4.add(i32x4.splat(expected), i32x4(0, 1, 2, 3)));
    const high = v128.xor(v128.load(items, 16), i32x4.add(i32x4.splat(expected), i32x4(4, 5, 6, 7)));
    if (v128.any_true(v128.or(low, high))) return false;
  }
  for (; items < end; items += 4) {
    if (load<u32>(items) !== expected++) return false;
  }
  return true;
}

/** Moves the pairs at `places`, which ascend, to the front. */
export function keepListedPairs(rows: usize, refs: usize, places: usize, count: u32): void {
  for (let at: u32 = 0; at < count << 2; at += 4) {
    const place = load<u32>(places + at) << 2;
    store<u32>(rows + at, load<u32>(rows + place));
    store<u32>(refs + at, load<u32>(refs + place));
  }
}
