// Finds the groups among a set of rows. A group is known by its first row, so no key is ever copied.
// Rows are first matched by hash alone; the keys are then checked a column at a time, and the few rows
// whose hashes merely collided are matched again, by their keys.
import { SLOT_SIZE, SLOTS_PER_GROUP } from "../layout/groups";
import { ENTRY_BITS, ENTRY_SIZE } from "../layout/sort";
import { lengthAt } from "../lib/batch";
import { commonPrefix } from "../lib/bytes";
import { compareByKeys } from "../lib/key-order";
import { evenLanes, oddLanes } from "../lib/lanes";
import { endOfEqual, sortEntries, startOfEqual } from "../lib/radix-sort";
import {
  batchOf,
  bytesOfRef,
  isValidRef,
  offsetOfRef,
  rowOfRef,
  rowsOf,
  sliceAt,
  startOf,
  valueOfRef,
} from "../lib/refs";

/** Fits the first-level cache, and is all that a column of few values ever needs. */
const FIRST_SLOTS: u32 = 2048;
const ROWS_PER_STEP: u32 = 64;
/** A round's hashes share their high bits, so they are spread again to choose a slot. */
const SPREAD: u32 = 0x9e3779b1;
/** A group's sort entry holds its hash above its number. */
const NUMBER_BITS: u32 = ENTRY_BITS - 32;
const NUMBER_MASK: u32 = (1 << NUMBER_BITS) - 1;
/** Marks a row in the list of matches whose keys differ from those of its group. */
const COLLIDED: u32 = 1 << 31;

@unmanaged
class GroupTable {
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
function item(array: usize, index: u32): u32 {
  return load<u32>(array + (index << 2));
}

// @inline
function setItem(array: usize, index: u32, value: u32): void {
  store<u32>(array + (index << 2), value);
}

// @inline
function hashOfGroup(entries: usize, group: u32): u32 {
  return <u32>(load<u64>(entries + group * ENTRY_SIZE) >> NUMBER_BITS);
}

// @inline
function homeSlot(slots: usize, slotCount: u32, hash: u32): usize {
  return slots + <u32>((<u64>(hash * SPREAD) * <u64>slotCount) >> 32) * SLOT_SIZE;
}

// @inline
function nextSlot(slots: usize, slotCount: u32, slot: usize): usize {
  return slot + SLOT_SIZE === slots + slotCount * SLOT_SIZE ? slots : slot + SLOT_SIZE;
}

// @inline
function fillSlot(slot: usize, hash: u32, group: u32): void {
  store<u64>(slot, ((<u64>hash) << 32) | <u64>(group + 1));
}

// @inline
function addGroup(entries: usize, firstRefs: usize, group: u32, hash: u32, ref: u32): void {
  store<u64>(entries + group * ENTRY_SIZE, ((<u64>hash) << NUMBER_BITS) | <u64>group);
  setItem(firstRefs, group, ref);
}

function resize(table: GroupTable, wantedSlots: u64): void {
  const slots = table.slots;
  const slotCount = <u32>min<u64>(wantedSlots, table.rows * SLOTS_PER_GROUP);
  table.slotCount = slotCount;
  memory.fill(slots, 0, slotCount * SLOT_SIZE);
  for (let group: u32 = 0; group < table.groupCount; group++) {
    const hash = hashOfGroup(table.entries, group);
    let slot = homeSlot(slots, slotCount, hash);
    while (load<u32>(slot) !== 0) slot = nextSlot(slots, slotCount, slot);
    fillSlot(slot, hash, group);
  }
}

function compareRefs(table: GroupTable, a: u32, b: u32): i32 {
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
  if (slot + 4 * SLOT_SIZE <= slots + slotCount * SLOT_SIZE) {
    const low = v128.load(slot);
    const high = v128.load(slot, 16);
    const empty = i32x4.eq(evenLanes(low, high), i32x4.splat(0));
    const ends = i32x4.bitmask(v128.or(empty, i32x4.eq(oddLanes(low, high), i32x4.splat(hash))));
    if (ends !== 0) return slot + ctz(ends) * SLOT_SIZE;
  }
  while (load<u32>(slot) !== 0 && load<u32>(slot, 4) !== hash) slot = nextSlot(slots, slotCount, slot);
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

/** Matches rows from `row` on until the table is half full, and gives the row that it stopped at. */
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
      const found = load<u32>(slot);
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

// @inline
function sameValues(sources: usize, rowBits: u32, width: u32, a: u32, b: u32): bool {
  if (width === 0) {
    const offsetA = offsetOfRef(sources, rowBits, a);
    const offsetB = offsetOfRef(sources, rowBits, b);
    const length = lengthAt(offsetA);
    if (length !== lengthAt(offsetB)) return false;
    const bytesA = bytesOfRef(sources, rowBits, a, offsetA);
    return commonPrefix(bytesA, bytesOfRef(sources, rowBits, b, offsetB), length) === length;
  }
  const valueA = valueOfRef(sources, rowBits, a, width);
  const valueB = valueOfRef(sources, rowBits, b, width);
  if (width === 16) return !v128.any_true(v128.xor(v128.load(valueA), v128.load(valueB)));
  return (load<u64>(valueA) ^ load<u64>(valueB)) << (<u64>(64 - (width << 3))) === 0;
}

function checkWords<T>(table: GroupTable, sources: usize): void {
  const rowBits = table.rowBits;
  const refs = table.refs;
  const groups = table.groups;
  const firstRefs = table.firstRefs;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    const row = load<u32>(match) & ~COLLIDED;
    const own = load<T>(valueOfRef(sources, rowBits, item(refs, row), sizeof<T>()));
    const first = load<T>(valueOfRef(sources, rowBits, item(firstRefs, item(groups, row)), sizeof<T>()));
    if (own !== first) store<u32>(match, row | COLLIDED);
  }
}

/** Marks the matches that differ from their group's first row in the visited column. */
export function checkMatches(address: usize, sources: usize, width: u32, mayHoldNulls: bool): void {
  const table = changetype<GroupTable>(address);
  if (mayHoldNulls || width === 0 || width === 2 || width === 16)
    checkValues(table, sources, width, mayHoldNulls);
  else if (width === 8) checkWords<u64>(table, sources);
  else if (width === 4) checkWords<u32>(table, sources);
  else checkWords<u8>(table, sources);
}

function checkValues(table: GroupTable, sources: usize, width: u32, mayHoldNulls: bool): void {
  const rowBits = table.rowBits;
  const refs = table.refs;
  const groups = table.groups;
  const firstRefs = table.firstRefs;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    const row = load<u32>(match) & ~COLLIDED;
    const ref = item(refs, row);
    const first = item(firstRefs, item(groups, row));
    const nullsDiffer =
      mayHoldNulls && isValidRef(sources, rowBits, ref) !== isValidRef(sources, rowBits, first);
    if (nullsDiffer || !sameValues(sources, rowBits, width, ref, first)) store<u32>(match, row | COLLIDED);
  }
}

/** Gives the marked rows their true groups, and returns the number of groups. */
export function settleCollisions(address: usize): u32 {
  const table = changetype<GroupTable>(address);
  const slots = table.slots;
  for (let match = table.matches, end = match + (table.matchCount << 2); match < end; match += 4) {
    if ((load<u32>(match) & COLLIDED) === 0) continue;
    if (table.groupCount * SLOTS_PER_GROUP >= table.slotCount) resize(table, 2 * <u64>table.slotCount);
    const row = load<u32>(match) & ~COLLIDED;
    const ref = item(table.refs, row);
    const hash = hashOfGroup(table.entries, item(table.groups, row));
    let slot = homeSlot(slots, table.slotCount, hash);
    for (; load<u32>(slot) !== 0; slot = nextSlot(slots, table.slotCount, slot)) {
      const sameHash = load<u32>(slot, 4) === hash;
      if (sameHash && compareRefs(table, ref, item(table.firstRefs, load<u32>(slot) - 1)) === 0) break;
    }
    if (load<u32>(slot) === 0) {
      fillSlot(slot, hash, table.groupCount);
      addGroup(table.entries, table.firstRefs, table.groupCount++, hash, ref);
    }
    setItem(table.groups, row, load<u32>(slot) - 1);
  }
  return table.groupCount;
}

// @inline
function firstRefOfEntry(table: GroupTable, entry: u64): u32 {
  return item(table.firstRefs, <u32>entry & NUMBER_MASK);
}

/** An insertion sort, since groups with one hash are rarely more than two. */
function sortByKeys(table: GroupTable, start: usize, end: usize): void {
  for (let next = start + ENTRY_SIZE; next < end; next += ENTRY_SIZE) {
    const entry = load<u64>(next);
    let at = next;
    for (; at > start; at -= ENTRY_SIZE) {
      const before = load<u64>(at - ENTRY_SIZE);
      if (compareRefs(table, firstRefOfEntry(table, before), firstRefOfEntry(table, entry)) < 0) break;
      store<u64>(at, before);
    }
    store<u64>(at, entry);
  }
}

/**
 * Orders the groups by hash and then by keys, and writes their hashes and first refs in that order. With
 * `renumber`, the rows' group numbers follow. The slots are used up as working space.
 */
export function orderGroups(
  address: usize,
  counts: usize,
  toHashes: usize,
  toRefs: usize,
  renumber: bool,
): void {
  const table = changetype<GroupTable>(address);
  const entries = table.entries;
  const groupCount = table.groupCount;
  const end = entries + groupCount * ENTRY_SIZE;
  sortEntries(entries, table.slots, groupCount, NUMBER_BITS, counts);
  for (let start = startOfEqual(entries, end, NUMBER_BITS); start < end; ) {
    const stop = endOfEqual(start, end, NUMBER_BITS);
    sortByKeys(table, start, stop);
    start = startOfEqual(stop, end, NUMBER_BITS);
  }

  const firstRefs = table.firstRefs;
  const places = table.slots;
  for (let place: u32 = 0; place < groupCount; place++) {
    const entry = load<u64>(entries + place * ENTRY_SIZE);
    const group = <u32>entry & NUMBER_MASK;
    setItem(toHashes, place, <u32>(entry >> NUMBER_BITS));
    setItem(toRefs, place, item(firstRefs, group));
    if (renumber) setItem(places, group, place);
  }
  if (!renumber) return;
  for (let at = table.groups, stop = at + (table.rows << 2); at < stop; at += 4) {
    store<u32>(at, item(places, load<u32>(at)));
  }
}
