// A hash table of the groups among a set of rows. A group is known by its first row, so no key is ever copied.

import { ENTRY_BITS, ENTRY_SIZE, SLOT_GROUP, SLOT_SIZE, SLOTS_PER_GROUP } from "../layout/operators";
import { GOLDEN_32, setItem } from "./bytes";
import { batchOf, compareByKeys, rowOfRef, sliceAt, startOf } from "./key-order";

/** A group's sort entry holds its hash above its number. */
export const NUMBER_BITS: u32 = ENTRY_BITS - 32;

@unmanaged
export class GroupHashTable {
  slices: usize = 0;
  rowBits: u32 = 0;
  keys: usize = 0;
  rows: u32 = 0;
  /** For each row. */
  refs: usize = 0;
  /** For each row: its hash, until that is replaced by the number of its group. */
  groups: usize = 0;
  /** The rows that joined a group that was already there. */
  matches: usize = 0;
  matchCount: u32 = 0;
  /** For each group. */
  firstRefs: usize = 0;
  entries: usize = 0;
  groupCount: u32 = 0;
  slots: usize = 0;
  slotCount: u32 = 0;
  /** Keeps loads from being optimized away. */
  unused: u32 = 0;
}

// @inline
export function hashOfGroup(entries: usize, group: u32): u32 {
  return <u32>(load<u64>(entries + group * ENTRY_SIZE) >> NUMBER_BITS);
}

/** A round's hashes share their high bits, so they are spread again to choose a slot. */
// @inline
export function homeSlot(slots: usize, slotCount: u32, hash: u32): usize {
  return slots + <u32>((<u64>(hash * GOLDEN_32) * <u64>slotCount) >> 32) * SLOT_SIZE;
}

// @inline
export function nextSlot(slots: usize, slotCount: u32, slot: usize): usize {
  return slot + SLOT_SIZE === slots + slotCount * SLOT_SIZE ? slots : slot + SLOT_SIZE;
}

/**
 * Puts a row in the group whose number plus one is at `address`, or in a new one if that is 0. Gives the number of
 * groups. It has no branch, as none could be predicted among keys that come in clusters.
 */
// @inline
export function claimGroup(address: usize, groups: usize, row: u32, count: u32): u32 {
  const isNew = <u32>(load<u32>(address) === 0);
  const number = load<u32>(address) | ((count + 1) & (0 - isNew));
  store<u32>(address, number);
  setItem(groups, row, number - 1);
  return count + isNew;
}

export const MISSES_PER_WORD: u32 = 32;

/** A bit for each of the rows from `row` on, up to `end`, whose group is -1 since none has been found yet. */
// @inline
export function missesAmong(groups: usize, row: u32, end: u32): u32 {
  const rows = min(end - row, MISSES_PER_WORD);
  let misses: u32 = 0;
  for (let at: u32 = 0; at < rows; at += 4)
    misses |= (<u32>i32x4.bitmask(v128.load(groups + ((row + at) << 2)))) << at;
  return misses & (u32.MAX_VALUE >> (MISSES_PER_WORD - rows));
}

// @inline
export function fillSlot(slot: usize, hash: u32, group: u32): void {
  store<u64>(slot, ((<u64>hash) << 32) | <u64>(group + 1));
}

// @inline
export function addGroup(entries: usize, firstRefs: usize, group: u32, hash: u32, ref: u32): void {
  store<u64>(entries + group * ENTRY_SIZE, ((<u64>hash) << NUMBER_BITS) | <u64>group);
  setItem(firstRefs, group, ref);
}

// @inline
export function enterGroup(slots: usize, slotCount: u32, hash: u32, group: u32): void {
  let slot = homeSlot(slots, slotCount, hash);
  while (load<u32>(slot, SLOT_GROUP) !== 0) slot = nextSlot(slots, slotCount, slot);
  fillSlot(slot, hash, group);
}

export function resize(table: GroupHashTable, wantedSlots: u64): void {
  const slots = table.slots;
  const slotCount = <u32>min<u64>(wantedSlots, table.rows * SLOTS_PER_GROUP);
  table.slotCount = slotCount;
  memory.fill(slots, 0, slotCount * SLOT_SIZE);
  for (let group: u32 = 0; group < table.groupCount; group++) {
    const hash = hashOfGroup(table.entries, group);
    enterGroup(slots, slotCount, hash, group);
  }
}

export function compareRefs(table: GroupHashTable, a: u32, b: u32): i32 {
  const rowBits = table.rowBits;
  const sliceA = sliceAt(table.slices, a >> rowBits);
  const sliceB = sliceAt(table.slices, b >> rowBits);
  const rowA = startOf(sliceA) + rowOfRef(a, rowBits);
  return compareByKeys(
    table.keys,
    batchOf(sliceA),
    rowA,
    batchOf(sliceB),
    startOf(sliceB) + rowOfRef(b, rowBits),
  );
}
