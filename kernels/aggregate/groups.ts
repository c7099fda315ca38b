// Matches rows into groups by their hashes alone. See group-collisions.ts for those whose keys differ.
import { SLOT_GROUP, SLOT_HASH, SLOT_SIZE, SLOTS_PER_GROUP } from "../layout/groups";
import {
  addGroup,
  fillSlot,
  GroupTable,
  homeSlot,
  item,
  nextSlot,
  resize,
  setItem,
} from "../lib/aggregate/group-table";
import { evenLanes, oddLanes } from "../lib/lanes";
import { rowsOf, sliceAt } from "../lib/refs";

/** Fits the first-level cache, and is all that a column of few values ever needs. */
const FIRST_SLOTS: u32 = 2048;
/** The slots of this many rows are warmed together, and the table must have room for them all. */
const ROWS_PER_STEP: u32 = 64;

/** Also writes the ref of each row. The arrays have a vector to spare. */
export function setUpGroups(
  address: usize,
  slices: usize,
  sliceCount: u32,
  rowBits: u32,
  keys: usize,
  refs: usize,
  groups: usize,
  matches: usize,
  firstRefs: usize,
  entries: usize,
  slots: usize,
): void {
  let rows: u32 = 0;
  for (let index: u32 = 0; index < sliceCount; index++) {
    let at = refs + (rows << 2);
    rows += rowsOf(sliceAt(slices, index));
    let next = i32x4.add(i32x4.splat(index << rowBits), i32x4(0, 1, 2, 3));
    for (; at < refs + (rows << 2); at += 16, next = i32x4.add(next, i32x4.splat(4))) v128.store(at, next);
  }
  const table = changetype<GroupTable>(address);
  table.slices = slices;
  table.rowBits = rowBits;
  table.keys = keys;
  table.rows = rows;
  table.refs = refs;
  table.groups = groups;
  table.matches = matches;
  table.matchCount = 0;
  table.firstRefs = firstRefs;
  table.entries = entries;
  table.groupCount = 0;
  table.slots = slots;
}

/**
 * The first slot from a hash's home on that is empty or holds it. Four slots are compared at once, since
 * whether the first will do is a branch that no processor can predict.
 */
// @inline
function findSlot(slots: usize, slotCount: u32, hash: u32): usize {
  let slot = homeSlot(slots, slotCount, hash);
  // What follows the table could look like an empty slot, so a search near its end goes one at a time.
  if (slot + 4 * SLOT_SIZE <= slots + slotCount * SLOT_SIZE) {
    const low = v128.load(slot);
    const high = v128.load(slot, 16);
    const empty = i32x4.eq(evenLanes(low, high), i32x4.splat(0));
    const ends = i32x4.bitmask(v128.or(empty, i32x4.eq(oddLanes(low, high), i32x4.splat(hash))));
    if (ends !== 0) return slot + ctz(ends) * SLOT_SIZE;
  }
  while (load<u32>(slot, SLOT_GROUP) !== 0 && load<u32>(slot, SLOT_HASH) !== hash)
    slot = nextSlot(slots, slotCount, slot);
  return slot;
}

/**
 * Brings the home slots of the rows up to `end` into the cache. WebAssembly cannot prefetch, but these loads
 * overlap, where each of a match waits for the store before it.
 */
// @inline
function warmSlots(table: GroupTable, row: u32, end: u32): void {
  const groups = table.groups;
  const slots = table.slots;
  const slotCount = table.slotCount;
  let sum: u32 = 0;
  for (; row < end; row++) sum += load<u32>(homeSlot(slots, slotCount, item(groups, row)));
  table.unused = sum;
}

/** Matches rows from `row` on while a step of them cannot overfill the table, and gives the row that it stopped at. */
function matchUntilFull(table: GroupTable, row: u32): u32 {
  const rows = table.rows;
  const groups = table.groups;
  const slots = table.slots;
  const slotCount = table.slotCount;
  const matches = table.matches;
  const entries = table.entries;
  const firstRefs = table.firstRefs;
  const refs = table.refs;
  let groupCount = table.groupCount;
  while (row < rows) {
    const end = min(rows, row + ROWS_PER_STEP);
    if ((groupCount + end - row) * SLOTS_PER_GROUP > slotCount) break;
    if (slotCount > FIRST_SLOTS) warmSlots(table, row, end);
    for (; row < end; row++) {
      const hash = item(groups, row);
      const slot = findSlot(slots, slotCount, hash);
      const found = load<u32>(slot, SLOT_GROUP);
      if (found !== 0) {
        setItem(groups, row, found - 1);
        setItem(matches, row - groupCount, row);
      } else {
        fillSlot(slot, hash, groupCount);
        addGroup(entries, firstRefs, groupCount, hash, item(refs, row));
        setItem(groups, row, groupCount++);
      }
    }
  }
  table.groupCount = groupCount;
  return row;
}

/** Turns each row's hash into a group number, and gives how many rows joined an earlier one. */
export function matchHashes(address: usize): u32 {
  const table = changetype<GroupTable>(address);
  resize(table, FIRST_SLOTS);
  for (let row = matchUntilFull(table, 0); row < table.rows; row = matchUntilFull(table, row)) {
    // As large as the groups so far suggest for all the rows, with a quarter to spare.
    const expected = (<u64>table.slotCount * <u64>table.rows) / <u64>row;
    resize(table, max<u64>(expected + (expected >> 2), 2 * <u64>table.slotCount));
  }
  table.matchCount = table.rows - table.groupCount;
  return table.matchCount;
}
